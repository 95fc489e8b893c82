use proptest::{prelude::*, test_runner::RngSeed};

use super::{Input, decode::Decoder};

fn decode<'a>(reads: impl IntoIterator<Item = &'a [u8]>) -> Vec<Input> {
    let mut decoder = Decoder::default();
    let mut inputs: Vec<_> = reads.into_iter().flat_map(|read| decoder.feed(read)).collect();
    inputs.extend(decoder.give_up());
    inputs
}

#[test]
fn legacy_tmux_and_kitty_forms_give_the_same_chord() {
    let forms: [(&str, &[&str]); 14] = [
        ("ctrl+c", &["\x03", "\x1b[27;5;99~", "\x1b[99;5u", "\x1b[1089::99;5u", "\x1b[99;69u"]),
        ("escape", &["\x1b", "\x1b[27u"]),
        ("enter", &["\r", "\x1bOM", "\x1b[57414u"]),
        ("shift+enter", &["\x1b[27;2;13~", "\x1b[13;2u"]),
        ("alt+enter", &["\x1b\r", "\x1b[27;3;13~", "\x1b[13;3u"]),
        ("shift+tab", &["\x1b[Z", "\x1b[27;2;9~", "\x1b[9;2u"]),
        ("alt+up", &["\x1b[1;3A", "\x1b\x1b[A", "\x1b[57419;3u"]),
        ("ctrl+-", &["\x1f", "\x1b[27;5;45~", "\x1b[45;5u", "\x1b[45:95;6u", "\x1b[27;6;95~"]),
        ("ctrl+alt+]", &["\x1b\x1d", "\x1b[93;7u"]),
        ("ctrl+shift+p", &["\x1b[27;6;80~", "\x1b[112:80;6u", "\x1b[112;6u"]),
        ("shift+l", &["L", "\x1b[27;2;76~"]),
        ("alt+backspace", &["\x1b\x7f", "\x1b[127;3u"]),
        ("home", &["\x1b[H", "\x1bOH", "\x1b[1~", "\x1b[7~"]),
        ("f3", &["\x1bOR", "\x1b[13~", "\x1b[[C"]),
    ];
    for (chord, forms) in forms {
        for form in forms {
            let inputs = decode([form.as_bytes()]);
            let right = matches!(inputs[..], [Input::Key(stroke)] if stroke.is(&chord.parse().unwrap()));
            assert!(right, "{form:?} is {inputs:?}, not {chord}");
        }
    }
}

#[test]
fn replies_type_nothing() {
    let replies = "\x1b[?62;22c\x1b[12;40R\x1b[?1u\x1b[?2026;2$y\x1bP>|tmux 3.5\x1b\\\x1b_Gi=1;OK\x1b\\\x1b[I\x1b]10;rgb:0/0/0\x07";
    assert_eq!(decode([replies.as_bytes()]), []);
    assert_eq!(decode([&b"\x1b]11;rgb:ffff/ffff/dddd\x1b\\"[..]]), [Input::Background { dark: false }]);
}

#[test]
fn a_reply_that_stalls_after_its_first_byte_types_nothing() {
    let mut decoder = Decoder::default();
    decoder.feed(b"\x1b");
    decoder.give_up();
    assert_eq!(decoder.feed(b"]11;rgb:11/11/11\x07"), [Input::Background { dark: true }]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn input_is_the_same_however_it_is_split(
        parts in prop::collection::vec(prop::sample::select(vec![
            "a", "é", "😀", "\r", "\x1b[A", "\x1bb", "\x1b[13;2u", "\x1b[<64;3;4M", "\x1b]11;rgb:0/0/0\x1b\\",
            "\x1b[200~one\r\n\x1b[Atwo\x1b[201~",
        ]), 0..12),
        size in 1usize..9,
    ) {
        let bytes = parts.concat().into_bytes();
        let whole = decode([&bytes[..]]);
        prop_assert_eq!(whole.len(), parts.len());
        prop_assert_eq!(decode(bytes.chunks(size)), whole);
    }

    #[test]
    fn typing_works_again_after_any_noise(noise in prop::collection::vec(prop::sample::select(b"\x1b\x1b[]OP_M<;:019u~\xc3\xff\x07".to_vec()), 0..24)) {
        let mut decoder = Decoder::default();
        decoder.feed(&noise);
        decoder.give_up();
        prop_assert!(matches!(decoder.feed(b"x")[..], [Input::Key(stroke)] if stroke.char == Some('x')));
    }
}

/// No key makes the program panic, so this test runs itself again in a terminal, and panics there.
#[test]
fn a_panic_restores_the_terminal_before_it_is_told() {
    const INNER: &str = "PI_TEST_PANIC";
    if std::env::var_os(INNER).is_some() {
        let _terminal = super::Terminal::open(|_| {}).unwrap();
        panic!("on purpose");
    }
    let pty = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
    let mut command = portable_pty::CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["a_panic_restores_the_terminal", "--nocapture"]);
    command.env(INNER, "1");
    let mut child = pty.slave.spawn_command(command).unwrap();
    drop(pty.slave);
    let output = std::io::read_to_string(pty.master.try_clone_reader().unwrap()).unwrap();
    child.wait().unwrap();
    // The line's end shows that the driver's settings are back too.
    assert!(output.split_once(super::MODES_OFF).unwrap().1.contains("on purpose\r\n"), "{output}");
}
