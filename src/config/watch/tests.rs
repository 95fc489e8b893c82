use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    time::Duration,
};

use tempfile::TempDir;
use tokio::time::timeout;

use super::{Subscription, Watcher};

/// A folder, and a subscription to some paths in it.
struct Scene {
    root: TempDir,
    subscription: Subscription,
}

impl Scene {
    async fn new(prepare: impl FnOnce(&Path), paths: &[&str]) -> Self {
        let root = tempfile::tempdir().unwrap();
        prepare(root.path());
        let subscription = Watcher::new(drop).subscribe();
        subscription.set(paths.iter().chain(&["marker"]).map(|path| root.path().join(path)).collect());
        let mut scene = Self { root, subscription };
        scene.settle().await;
        scene
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    /// All that is reported before a marker, which is written now. The watches are in place afterwards.
    async fn settle(&mut self) -> Vec<PathBuf> {
        let (marker, mut seen) = (self.at("marker"), Vec::new());
        while !seen.contains(&marker) {
            fs::write(&marker, "").unwrap();
            seen.extend(timeout(Duration::from_millis(200), self.subscription.changed()).await.unwrap_or_default());
        }
        seen.retain(|path| *path != marker);
        seen
    }

    async fn expect(&mut self, path: &str) {
        let path = self.at(path);
        let wait = async { while !self.subscription.changed().await.contains(&path) {} };
        timeout(Duration::from_secs(30), wait).await.unwrap_or_else(|_| panic!("no change of {}", path.display()));
        self.settle().await;
    }
}

fn put(path: PathBuf) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, "text").unwrap();
}

#[tokio::test]
async fn a_file_is_seen_however_it_is_saved_and_when_it_goes() {
    let mut scene = Scene::new(|root| put(root.join("a.lua")), &["a.lua"]).await;
    for _ in 0..2 {
        put(scene.at("draft"));
        fs::rename(scene.at("draft"), scene.at("a.lua")).unwrap();
        scene.expect("a.lua").await;
        put(scene.at("a.lua"));
        scene.expect("a.lua").await;
    }
    fs::remove_file(scene.at("a.lua")).unwrap();
    scene.expect("a.lua").await;
}

#[tokio::test]
async fn a_folder_is_seen_when_it_appears_later_and_when_it_is_made_anew() {
    let mut scene = Scene::new(|_| {}, &[".pi/skills"]).await;
    for _ in 0..2 {
        put(scene.at(".pi/skills/a/SKILL.md"));
        scene.expect(".pi/skills").await;
        put(scene.at(".pi/skills/a/SKILL.md"));
        scene.expect(".pi/skills/a/SKILL.md").await;
        fs::rename(scene.at(".pi"), scene.at("old")).unwrap();
        scene.expect(".pi/skills").await;
        fs::remove_dir_all(scene.at("old")).unwrap();
    }
}

#[tokio::test]
async fn links_are_followed_and_followed_again_when_they_move() {
    let prepare = |root: &Path| {
        ["one/a.lua", "two/a.lua", "agent/extensions/b.lua"].into_iter().for_each(|file| put(root.join(file)));
        symlink("one", root.join("current")).unwrap();
        symlink("../../current/a.lua", root.join("agent/extensions/a.lua")).unwrap();
        symlink(".", root.join("agent/extensions/loop")).unwrap();
        symlink("agent", root.join("home")).unwrap();
    };
    let mut scene = Scene::new(prepare, &["home/extensions"]).await;
    put(scene.at("one/a.lua"));
    scene.expect("home/extensions/a.lua").await;
    symlink("two", scene.at("next")).unwrap();
    fs::rename(scene.at("next"), scene.at("current")).unwrap();
    scene.expect("home/extensions/a.lua").await;
    put(scene.at("two/a.lua"));
    scene.expect("home/extensions/a.lua").await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn other_files_and_unfinished_writes_are_not_reported() {
    let mut scene =
        Scene::new(|root| put(root.join("extensions/a.lua")), &["AGENTS.md", "extensions", ".pi/skills"]).await;
    for other in ["main.rs", "target/debug/x", "sessions/a.jsonl", "extensions/.a.lua.swp", ".pi/notes.txt"] {
        put(scene.at(other));
    }
    let open = fs::File::create(scene.at("extensions/b.lua")).unwrap();
    assert_eq!(scene.settle().await, [] as [PathBuf; 0]);
    drop(open);
    scene.expect("extensions/b.lua").await;
}
