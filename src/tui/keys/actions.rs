//! The one table of named actions. Key hints, `/hotkeys` and the manual's key table are made from it.

macro_rules! actions {
    ($($group:literal { $($action:ident $name:literal $keys:literal $help:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($($action,)*)* }

        /// In the order of [`Action`].
        pub const ACTIONS: &[Spec] =
            &[$($(Spec { action: Action::$action, group: $group, name: $name, keys: $keys, help: $help },)*)*];
    };
}

pub struct Spec {
    pub action: Action,
    pub group: &'static str,
    pub name: &'static str,
    /// The default chords, parted by spaces.
    pub keys: &'static str,
    pub help: &'static str,
}

actions! {
    "Prompt" {
        Submit "tui.input.submit" "enter" "Send; while the agent works, steer it",
        FollowUp "app.message.followUp" "alt+enter" "Send once the agent has finished",
        Dequeue "app.message.dequeue" "alt+up" "Take waiting messages back into the editor",
        NewLine "tui.input.newLine" "shift+enter ctrl+j" "Start a new line",
        Tab "tui.input.tab" "tab" "Complete",
        Interrupt "app.interrupt" "escape" "Stop what is running",
        Clear "app.clear" "ctrl+c" "Empty the editor; twice, quit",
        Exit "app.exit" "ctrl+d" "Quit, if the editor is empty",
        Suspend "app.suspend" "ctrl+z" "Suspend to the shell",
        ExternalEditor "app.editor.external" "ctrl+g" "Edit in your own editor",
        PasteImage "app.clipboard.pasteImage" "ctrl+v" "Paste an image, files or text from the clipboard",
        CopyMessage "app.message.copy" "ctrl+x" "Copy the selection, or the last answer",
        CopySelection "tui.input.copy" "ctrl+c" "Copy the selection, if there is one",
    }
    "Editing" {
        CursorUp "tui.editor.cursorUp" "up" "Up a row; from the top, an earlier prompt",
        CursorDown "tui.editor.cursorDown" "down" "Down a row; from the bottom, a later prompt",
        HistoryPrevious "tui.editor.historyPrevious" "" "An earlier prompt",
        HistoryNext "tui.editor.historyNext" "" "A later prompt",
        HistorySearch "tui.editor.historySearch" "ctrl+r" "Search earlier prompts",
        CursorLeft "tui.editor.cursorLeft" "left ctrl+b" "Back a character",
        CursorRight "tui.editor.cursorRight" "right ctrl+f" "Forward a character",
        WordLeft "tui.editor.cursorWordLeft" "alt+left ctrl+left alt+b" "Back a word",
        WordRight "tui.editor.cursorWordRight" "alt+right ctrl+right alt+f" "Forward a word",
        LineStart "tui.editor.cursorLineStart" "home ctrl+a" "To the start of the line",
        LineEnd "tui.editor.cursorLineEnd" "end ctrl+e" "To the end of the line",
        JumpForward "tui.editor.jumpForward" "ctrl+]" "Forward to the character typed next",
        JumpBackward "tui.editor.jumpBackward" "ctrl+alt+]" "Back to the character typed next",
        EditorPageUp "tui.editor.pageUp" "pageUp ctrl+pageUp" "Up a page of the editor",
        EditorPageDown "tui.editor.pageDown" "pageDown ctrl+pageDown" "Down a page of the editor",
        DeleteBackward "tui.editor.deleteCharBackward" "backspace shift+backspace" "Delete the character before",
        DeleteForward "tui.editor.deleteCharForward" "delete shift+delete ctrl+d" "Delete the character after",
        KillWordBackward "tui.editor.deleteWordBackward" "ctrl+w alt+backspace" "Cut the word before",
        KillWordForward "tui.editor.deleteWordForward" "alt+d alt+delete" "Cut the word after",
        KillToStart "tui.editor.deleteToLineStart" "ctrl+u" "Cut to the start of the line",
        KillToEnd "tui.editor.deleteToLineEnd" "ctrl+k" "Cut to the end of the line",
        Yank "tui.editor.yank" "ctrl+y" "Put back the last cut",
        YankPop "tui.editor.yankPop" "alt+y" "Swap what was put back for an earlier cut",
        Undo "tui.editor.undo" "ctrl+-" "Undo",
    }
    "Transcript" {
        ExpandTools "app.tools.expand" "ctrl+o" "Expand or fold tool output",
        ToggleThinking "app.thinking.toggle" "ctrl+t" "Show or fold thinking",
        PageUp "tui.altScreen.pageUp" "pageUp" "Up a page",
        PageDown "tui.altScreen.pageDown" "pageDown" "Down a page",
        HalfPageUp "tui.altScreen.halfPageUp" "" "Up half a page",
        HalfPageDown "tui.altScreen.halfPageDown" "" "Down half a page",
        LineUp "tui.altScreen.lineUp" "" "Up a line",
        LineDown "tui.altScreen.lineDown" "" "Down a line",
        PreviousPrompt "tui.altScreen.previousPrompt" "ctrl+up ctrl+shift+up" "To the prompt before",
        NextPrompt "tui.altScreen.nextPrompt" "ctrl+down ctrl+shift+down" "To the prompt after",
        Top "tui.altScreen.top" "ctrl+home" "To the beginning",
        Bottom "tui.altScreen.bottom" "ctrl+end" "To the end, and follow it",
        Search "tui.altScreen.search" "ctrl+shift+f" "Search (also /search)",
        SearchNext "tui.altScreen.searchNext" "enter ctrl+g" "While searching, the next match",
        SearchPrevious "tui.altScreen.searchPrevious" "shift+enter ctrl+shift+g" "While searching, the match before",
        SearchClose "tui.altScreen.searchClose" "escape" "End the search",
    }
    "Models and sessions" {
        SelectModel "app.model.select" "ctrl+l" "Choose a model",
        NextModel "app.model.cycleForward" "ctrl+p" "The next model",
        PreviousModel "app.model.cycleBackward" "ctrl+shift+p" "The model before",
        CycleThinking "app.thinking.cycle" "shift+tab" "The next thinking level",
        SessionNew "app.session.new" "" "As /new",
        SessionTree "app.session.tree" "" "As /tree",
        SessionFork "app.session.fork" "" "As /fork",
        SessionResume "app.session.resume" "" "As /resume",
    }
    "Lists" {
        SelectUp "tui.select.up" "up" "The row above",
        SelectDown "tui.select.down" "down" "The row below",
        SelectPageUp "tui.select.pageUp" "pageUp" "Up a page",
        SelectPageDown "tui.select.pageDown" "pageDown" "Down a page",
        Confirm "tui.select.confirm" "enter" "Choose",
        Cancel "tui.select.cancel" "escape ctrl+c" "Close",
    }
    "In /model, /thinking and /scoped-models" {
        ModelsSave "app.models.save" "ctrl+s" "Save the model, or the set of models, to settings",
        ThinkingSave "app.thinking.save" "ctrl+s" "Save the thinking level to settings",
        ModelsEnableAll "app.models.enableAll" "ctrl+a" "Switch on every model listed",
        ModelsClearAll "app.models.clearAll" "ctrl+x" "Switch off every model listed",
        ModelsToggleProvider "app.models.toggleProvider" "ctrl+p" "Switch all of this provider's models",
        ModelsReorderUp "app.models.reorderUp" "alt+up" "Move the model earlier",
        ModelsReorderDown "app.models.reorderDown" "alt+down" "Move the model later",
    }
    "In /resume" {
        SessionTogglePath "app.session.togglePath" "ctrl+p" "Show or hide paths",
        SessionToggleSort "app.session.toggleSort" "ctrl+s" "Change the order",
        SessionToggleNamed "app.session.toggleNamedFilter" "ctrl+n" "Only named sessions, or all",
        SessionRename "app.session.rename" "ctrl+r" "Rename the session",
        SessionDelete "app.session.delete" "ctrl+d" "Delete the session",
        SessionDeleteNoninvasive "app.session.deleteNoninvasive" "ctrl+backspace" "Delete it, if the search is empty",
    }
    "In /tree" {
        TreeFold "app.tree.foldOrUp" "ctrl+left alt+left" "Fold the branch, or go to the one before",
        TreeUnfold "app.tree.unfoldOrDown" "ctrl+right alt+right" "Unfold the branch, or go to the next",
        TreeEditLabel "app.tree.editLabel" "shift+l" "Label the entry",
        TreeToggleLabelTime "app.tree.toggleLabelTimestamp" "shift+t" "Show or hide when labels were set",
        TreeFilterDefault "app.tree.filter.default" "ctrl+d" "The usual entries",
        TreeFilterNoTools "app.tree.filter.noTools" "ctrl+t" "Without tool results",
        TreeFilterUserOnly "app.tree.filter.userOnly" "ctrl+u" "Only your messages",
        TreeFilterLabeledOnly "app.tree.filter.labeledOnly" "ctrl+l" "Only labelled entries",
        TreeFilterAll "app.tree.filter.all" "ctrl+a" "Every entry",
        TreeFilterNext "app.tree.filter.cycleForward" "ctrl+o" "The next filter",
        TreeFilterPrevious "app.tree.filter.cycleBackward" "ctrl+shift+o" "The filter before",
    }
    "In /context and /compact --preview" {
        ContextToggle "app.context.toggle" "space" "Switch the section on or off",
        ContextEdit "app.context.edit" "e" "Edit the section, or the summary",
        ContextMoveUp "app.context.moveUp" "shift+k alt+up" "Move the section earlier",
        ContextMoveDown "app.context.moveDown" "shift+j alt+down" "Move the section later",
        ContextUndo "app.context.undo" "u" "Take back the last edit",
        ContextReset "app.context.reset" "r" "Forget the edits of the section",
        ContextSave "app.context.save" "s" "Save the switch to settings",
        ContextCompare "app.context.compare" "c" "Compare with the last request",
        ContextRequest "app.context.request" "b" "Show the body of the request",
        ContextOrder "app.context.order" "tab" "List by owner, or in order",
        ContextFold "app.context.fold" "left" "Fold the group",
        ContextUnfold "app.context.unfold" "right" "Unfold the group",
        CompactAgain "app.compact.again" "r" "Summarise again",
    }
}
