// A guard: a forced push needs your word. With nobody to ask, the answer is no.

pi::on("tool_call", |event| {
    let forced = event.toolName == "bash" && pi::regex::test(event.input.command, `\bpush\b.*\s(--force|-f\b|\+)`);
    if forced && !pi::ui::confirm("Force a push?", event.input.command) {
        #{ block: true, reason: "the user did not allow a forced push" }
    }
});
