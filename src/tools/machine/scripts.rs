//! The operations of a machine as POSIX shell scripts. One that fails says why on stderr.

use std::{borrow::Cow, path::Path};

use super::{IS_FOLDER, IS_SPECIAL, MISSING, NO_FOLDER};

/// One shell word that stands for exactly `text`.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The same for a path, where a leading `~` is the home folder there.
fn word(path: &Path) -> String {
    match path.strip_prefix("~") {
        Ok(rest) if rest.as_os_str().is_empty() => r#""$HOME""#.into(),
        Ok(rest) => format!(r#""$HOME"/{}"#, quote(&rest.to_string_lossy())),
        Err(_) => quote(&path.to_string_lossy()),
    }
}

/// `body`, with `path` in `$f`.
fn on(path: &Path, body: &str) -> String {
    format!(
        r#"f={}
fail() {{ echo "$1" >&2; exit 1; }}
exists() {{ [ -e "$f" ] || fail '{MISSING}'; }}
regular() {{ [ ! -d "$f" ] || fail '{IS_FOLDER}'; [ -f "$f" ] || fail '{IS_SPECIAL}'; }}
enter() {{ exists; [ -d "$f" ] || fail '{NO_FOLDER}'; cd "$f" || exit; }}
{body}"#,
        word(path)
    )
}

pub fn read(path: &Path) -> String {
    on(path, r#"exists; regular; exec cat "$f""#)
}

/// Takes `size` bytes on stdin. The file is touched only once all of them have arrived.
pub fn write(path: &Path, size: usize) -> String {
    let body = format!(
        r#"if [ -e "$f" ]; then regular; else mkdir -p "$(dirname "$f")" || exit; fi
t=$(mktemp -d) || exit
trap 'rm -rf "$t"' EXIT
trap '' HUP PIPE TERM XFSZ
cat >"$t/new" && [ $(wc -c <"$t/new") -eq {size} ] || fail 'nothing was changed'
[ ! -e "$f" ] || cat "$f" >"$t/old" || fail 'nothing was changed'
cat "$t/new" >"$f" && exit
if [ -e "$t/old" ]; then
  cmp -s "$t/old" "$f" || cat "$t/old" >"$f" || {{ trap - EXIT; fail "the old content is in $t/old"; }}
elif [ ! -h "$f" ]; then rm -f "$f"; fi
fail 'nothing was changed'"#
    );
    on(path, &body)
}

/// Prints each name with a NUL after it.
pub fn list(folder: &Path) -> String {
    let body = r#"enter; [ -r . ] || fail 'permission denied'
for n in * .[!.]* ..?*; do
  if [ -d "$n" ]; then printf '%s/\000' "$n"; elif [ -e "$n" ] || [ -h "$n" ]; then printf '%s\000' "$n"; fi
done"#;
    on(folder, body)
}

/// Prints paths from `root`, each with a NUL after it; those of folders end in `/`. Git applies the ignore rules, so
/// that ignored folders are not even entered. A file as `root` gives one empty path.
pub fn walk(root: &Path) -> String {
    let body = r#"exists; [ -d "$f" ] || { regular; printf '\000'; exit; }; enter
each='p=$1; shift; for n; do
  if [ -d "$n" ] && [ ! -h "$n" ]; then
    printf "%s/\000" "$p${n%/}"
    [ ! -e "$n/.git" ] || (cd "./$n" && sh -c "$tree" sh "$p${n%/}/")
  elif [ -e "$n" ] || [ -h "$n" ]; then printf "%s\000" "$p$n"; fi
done'
tree='git -c core.fsmonitor= ls-files -z -c -o --exclude-standard | xargs -0 sh -c "$each" sh "$1"'
export each tree
if [ "$(git rev-parse --is-inside-work-tree 2>/dev/null)" != true ]; then
  t=$(mktemp -d) || exit
  trap 'rm -rf "$t"' EXIT
  if git init -q --bare --template= "$t" 2>/dev/null; then
    git --git-dir="$t" --work-tree=. ls-files -z -o --exclude-standard | xargs -0 sh -c "$each" sh ''; exit 0
  fi
elif [ -z "$(git rev-parse --show-prefix)" ] || ! git -c core.fsmonitor= check-ignore -q .; then
  sh -c "$tree" sh ''; exit 0
fi
find . ! -name . \( -name .git -prune -o -type d -exec printf '%s/\000' {} + -o -exec printf '%s\000' {} + \); exit 0"#;
    on(root, body)
}

/// Takes paths from `root` on stdin, each with a NUL after it. For each text file among them that holds one of
/// `clues`, prints its path, NUL, its content and NUL.
pub fn scan(root: &Path, clues: &[String]) -> String {
    let clues: Vec<_> =
        clues.iter().map(|clue| format!("-e {}", quote(clue.split('\0').next().unwrap_or("")))).collect();
    let body = format!(
        r#"enter; export LC_ALL=C
xargs -0 grep -slIF {} -- /dev/null | while IFS= read -r n; do
  [ -f "$n" ] && [ ! -h "$n" ] || continue
  printf '%s\000' "$n"; tr -d '\000' <"$n"; printf '\000'
done"#,
        clues.join(" ")
    );
    on(root, &body)
}

/// Runs `command`, then prints NUL, `mark` and the exit status in three digits.
///
/// No signal crosses a connection, but its end does: a watcher ends the command when our stdin closes.
pub fn shell(
    cwd: &Path,
    program: Option<&str>,
    env: &[(&str, Option<&str>)],
    command: &str,
    mark: Option<&str>,
) -> String {
    let ending = mark.map_or("exit $status".into(), |mark| format!(r"printf '\000%s%03d' {mark} $status"));
    let set = |(name, value): &(&str, Option<&str>)| match value {
        Some(value) => format!("export {name}={}\n", quote(value)),
        None => format!("unset {name}\n"),
    };
    let program: Cow<str> =
        program.map_or(r#""$(command -v bash || echo sh)""#.into(), |it| word(Path::new(it)).into());
    format!(
        r#"exec 3<&0 </dev/null 2>&1
cd {} || exit
{}(read -r _ <&3; trap '' TERM; pkill -s $$ || kill 0; sleep 1; pkill -KILL -s $$; kill -KILL 0) >/dev/null 2>&1 &
watcher=$!
{program} -c {} 3<&-
status=$?
kill $watcher 2>/dev/null
{ending}"#,
        word(cwd),
        env.iter().map(set).collect::<String>(),
        quote(command),
    )
}
