package conformance

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"strings"

	"ca/internal/program"
	"ca/tmux"
)

var capture = flag.Bool("capture", false, "write the real screens and a transcript into Claude's and Codex's testdata")

// keep writes a file of testdata. Copilot's has a test of its own.
func (b bed) keep(name, text string) {
	if *capture && b.Program.Kind != "copilot" {
		b.Write(fmt.Sprintf("%s/internal/program/%s/testdata/%s", tools.Source, b.Program.Kind, name), text)
	}
}

// record keeps the screen of the agent alpha.
func (b bed) record(name string) {
	if !*capture {
		return
	}
	pane := b.Format("alpha", "#{pane_id}")
	screens, err := tmux.Server{Bin: b.Root + "/bin/tmux", Socket: b.Socket, Env: b.Env}.StyledScreens(context.Background(), pane)
	b.Must(err)
	s := screens[pane]
	data, _ := json.Marshal(program.Capture{Text: s.Text, Solid: s.Solid, Title: s.Title, Cursor: s.Cursor, CursorX: s.CursorX, CursorY: s.CursorY})
	b.keep(strings.ReplaceAll(name, " ", "-")+".json", string(data)+"\n")
}

// recordTranscript leaves out the long lines, which are the makers' own instructions, and
// those that tell where the program is installed.
func (b bed) recordTranscript(session string) {
	var kept strings.Builder
	for line := range strings.Lines(b.Read(b.transcriptOf(session))) {
		if len(line) < 1600 && !strings.Contains(line, tools.Source) && !strings.Contains(line, "/.cache/") {
			kept.WriteString(line)
		}
	}
	b.keep("transcript.jsonl", kept.String())
}
