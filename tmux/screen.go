package tmux

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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
			_, err := fmt.Sscanf(fields, "%t %d %d %t %d", &screen.Cursor, &screen.CursorX, &screen.CursorY, &screen.FullScreen, &output)
			if err == nil && isWhole {
				screen.Text, screen.Title, screen.Output = out[:length], title, time.Unix(output, 0)
				return screen, out[length+len(line):], true
			}
		}
		length += len(line)
	}
	return Screen{}, "", false
}

// Capture is Screens for the text alone.
func (s Server) Capture(ctx context.Context, panes ...string) (map[string]string, error) {
	screens, err := s.Screens(ctx, panes...)
	texts := make(map[string]string, len(screens))
	for id, screen := range screens {
		texts[id] = screen.Text
	}
	return texts, err
}

// Text returns a pane's screen with wrapped lines joined again.
func (s Server) Text(ctx context.Context, pane string) (string, error) {
	return s.run(ctx, nil, []string{"capture-pane", "-p", "-J", "-t", pane})
}
