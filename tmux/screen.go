package tmux

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Screen is what a pane showed at one moment.
type Screen struct {
	Text string
	// Solid is Text with spaces for what is faint. Only StyledScreens sets it.
	Solid string
	// Cursor is true if the cursor shows. It has a place, from 0, even if not.
	Cursor           bool
	CursorX, CursorY int
	// Title, FullScreen and Output are as for a Pane.
	Title      string
	FullScreen bool
	Output     time.Time
}

// captureBatch keeps a call under the size of one message to the server, and
// under the 1,000 arguments that tmux 3.7 takes.
const captureBatch = 80

// The mark differs from run to run, so that no pane shows it, not even one with ca's own source.
var (
	screenMark   = fmt.Sprintf("|c^~%08x|", rand.Uint32())
	screenFormat = screenMark + "#{cursor_flag} #{cursor_x} #{cursor_y} #{alternate_on} #{window_activity}" + screenMark + "#{pane_title}"
)

// Screens returns what each pane shows, by pane id. If a pane has gone, it
// returns those that it read before that one, and an error.
func (s Server) Screens(ctx context.Context, panes ...string) (map[string]Screen, error) {
	return s.screens(ctx, "-pt", panes)
}

// StyledScreens is Screens with Solid, which costs more.
func (s Server) StyledScreens(ctx context.Context, panes ...string) (map[string]Screen, error) {
	screens, err := s.screens(ctx, "-ept", panes)
	for id, screen := range screens {
		screen.Text, screen.Solid = unstyle(screen.Text)
		screens[id] = screen
	}
	return screens, err
}

func (s Server) screens(ctx context.Context, flags string, panes []string) (map[string]Screen, error) {
	screens := map[string]Screen{}
	for batch := range slices.Chunk(panes, captureBatch) {
		var commands [][]string
		for _, id := range batch {
			commands = append(commands, []string{"capturep", flags, id}, []string{"display", "-pt", id, screenFormat})
		}
		out, err := s.run(ctx, nil, commands...)
		for _, id := range batch {
			screen, rest, ok := cutScreen(out)
			if !ok {
				break
			}
			screens[id], out = screen, rest
		}
		if err != nil {
			return screens, err
		}
	}
	return screens, nil
}

// cutScreen takes the first screen off tmux's answer. A pane may list this process's
// tmux calls, so only a whole line of the right form ends one.
func cutScreen(out string) (screen Screen, rest string, ok bool) {
	length := 0
	for line := range strings.Lines(out) {
		var output int64
		if fields, isMarked := strings.CutPrefix(line, screenMark); isMarked {
			fields, title, isWhole := strings.Cut(strings.TrimSuffix(fields, "\n"), screenMark)
			_, err := fmt.Sscanf(fields, "%t %d %d %t %d",
				&screen.Cursor, &screen.CursorX, &screen.CursorY, &screen.FullScreen, &output)
			if err == nil && isWhole {
				screen.Text, screen.Title, screen.Output = out[:length], title, time.Unix(output, 0)
				return screen, out[length+len(line):], true
			}
		}
		length += len(line)
	}
	return Screen{}, "", false
}

// Text returns a pane's screen with wrapped lines joined again.
func (s Server) Text(ctx context.Context, pane string) (string, error) {
	return s.run(ctx, nil, []string{"capture-pane", "-p", "-J", "-t", pane})
}

// escapes are what a capture has besides text: styles, links and shifts of character set.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\x1b\\[([0-9;:]*)m|\x1b\\][^\x1b]*\x1b\\\\|[\x0e\x0f]")
})

// unstyle returns a styled capture's text, and the same with spaces for what is faint.
func unstyle(styled string) (text, solid string) {
	var all, visible strings.Builder
	from, faint := 0, false
	write := func(part string) {
		all.WriteString(part)
		if faint {
			part = strings.Map(blank, part)
		}
		visible.WriteString(part)
	}
	for _, m := range escapes().FindAllStringSubmatchIndex(styled, -1) {
		write(styled[from:m[0]])
		from = m[1]
		if m[2] >= 0 {
			faint = faintAfter(faint, strings.Split(styled[m[2]:m[3]], ";"))
		}
	}
	write(styled[from:])
	return all.String(), visible.String()
}

func blank(r rune) rune {
	if r == '\n' {
		return r
	}
	return ' '
}

func faintAfter(faint bool, codes []string) bool {
	for i := 0; i < len(codes); i++ {
		switch codes[i] {
		case "2":
			faint = true
		case "", "0", "22":
			faint = false
		case "38", "48", "58":
			// A colour follows, as 5;n or 2;r;g;b.
			i += 2
			if i < len(codes) && codes[i-1] == "2" {
				i += 2
			}
		}
	}
	return faint
}
