// A tool: the model rolls dice, rather than making numbers up.

pi::register_tool(#{
    name: "dice",
    description: "Roll a die",
    parameters: #{
        type: "object",
        properties: #{ sides: #{ type: "integer", minimum: 2, maximum: 1000 } },
        required: ["sides"],
    },
    read_only: true,
    execute: |args| {
        let noise = pi::text::sha256(`${pi::clock()}`).sub_string(0, 8);
        `${parse_int(noise, 16) % args.sides + 1}`
    },
});
