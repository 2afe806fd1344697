package testbed

import (
	"fmt"
	"os"
)

// HoldAfterLook returns a view of the bed in which ca is held just after its nth
// capture of a screen, with the answer already in hand, until goOn is called.
func (b *Bed) HoldAfterLook(nth int) (held *Bed, isHeld func() bool, goOn func()) {
	return b.holdAfter("capturep", nth)
}

// HoldBeforeTyping is HoldAfterLook for a ca that has taken all its looks, and is about to type.
func (b *Bed) HoldBeforeTyping() (held *Bed, isHeld func() bool, goOn func()) {
	return b.holdAfter("pane_synchronized", 1)
}

// HoldAfterPaste is the same for one that has pasted, and has yet to press Enter.
func (b *Bed) HoldAfterPaste() (held *Bed, isHeld func() bool, goOn func()) {
	return b.holdAfter("paste-buffer", 1)
}

// holdAfter counts the calls of tmux that have a word in them.
func (b *Bed) holdAfter(word string, nth int) (held *Bed, isHeld func() bool, goOn func()) {
	dir, err := os.MkdirTemp(b.Root, "holding")
	b.Must(err)
	b.Write(dir+"/tmux", fmt.Sprintf(`#!/bin/sh
case "$*" in *%[4]s*) ;; *) exec %[1]s/bin/tmux "$@" ;; esac
%[1]s/bin/tmux "$@"
echo >>%[2]s/count
[ "$(wc -l <%[2]s/count)" -eq %[3]d ] || exit 0
echo >%[2]s/held
until [ -e %[2]s/go ]; do sleep 0.05; done
`, b.Root, dir, nth, word))
	return b.With("PATH=" + dir + ":" + b.Env.Get("PATH")), func() bool { return b.Read(dir+"/held") != "" }, func() { b.Write(dir+"/go", "") }
}

// StatusLine returns the entry of Copilot's settings for a status line that draws what looks
// like another input box, with every word that the footer uses.
func (b *Bed) StatusLine() string {
	b.Write(b.Root+"/status-line", `#!/bin/sh
echo 'main │ 12% Working · esc cancel · ✎ stashed · @ files'
rule() { for _ in $(seq 88); do printf ─; done; echo; }
rule; echo '❯ Do you want to'; rule; echo 'enter to select · esc to cancel'
`)
	return fmt.Sprintf(`"statusLine":{"type":"command","command":%q}`, b.Root+"/status-line")
}
