// A command: /standup [since] has the model report on recent commits.

pi::register_command("standup", #{
    description: "Report on recent commits",
    hint: "[since]",
    handler: |since| {
        let since = if since == "" { "yesterday" } else { since };
        let log = pi::exec("git", ["log", `--since=${since}`, "--format=- %s"]);
        if log.stdout == "" {
            pi::ui::notify(`No commits since ${since}. ${log.stderr}`);
        } else {
            pi::send_user_message("Write a stand-up report of three sentences from these commits:\n" + log.stdout);
        }
    },
});
