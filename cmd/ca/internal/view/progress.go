package view

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"ca/internal/render"
)

// Progress shows a line for each of several jobs. On a terminal it redraws
// them in place; elsewhere, or if they do not fit, it prints those that changed.
type Progress struct {
	out   io.Writer
	mu    sync.Mutex
	lines []string
	// drawn is how many lines the next draw must erase.
	drawn int
}

// NewProgress returns a display that writes to out.
func NewProgress(out io.Writer) *Progress { return &Progress{out: out} }

// Show replaces the lines. An empty one is a job that has not begun.
func (p *Progress) Show(lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draw("", lines)
}

// Say prints a message that stays, above the lines.
func (p *Progress) Say(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draw(render.Lines(message)+"\n", p.lines)
}

// Clear erases what was drawn in place.
func (p *Progress) Clear() { p.Show(nil) }

func (p *Progress) draw(message string, lines []string) {
	var b strings.Builder
	if p.drawn > 0 {
		fmt.Fprintf(&b, "\r\x1b[%dA\x1b[J", p.drawn)
	}
	b.WriteString(message)
	var width, height int
	if terminal, isFile := p.out.(*os.File); isFile {
		width, height, _ = term.GetSize(int(terminal.Fd()))
	}
	inPlace := len(lines) < height && os.Getenv("TERM") != "dumb"
	p.drawn = 0
	for _, line := range lines {
		switch {
		case line == "":
		case inPlace:
			b.WriteString(render.Clip(line, width-1) + "\n")
			p.drawn++
		case !slices.Contains(p.lines, line):
			b.WriteString(render.Line(line) + "\n")
		}
	}
	p.lines = lines
	_, _ = io.WriteString(p.out, b.String())
}
