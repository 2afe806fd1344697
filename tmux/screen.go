package tmux

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Screen is what a pane showed at one moment.
type Screen struct {
	Text string
	// Cursor is true if the cursor shows. It has a place, from 0, even if not.
	Cursor           bool
	CursorX, CursorY int
	// FullScreen and Output are as for a Pane.
	FullScreen bool
	Output     time.Time
}

// captureBatch keeps a call under the size of one message to the server, and
// under the 1,000 arguments that tmux 3.7 takes.
const captureBatch = 80

const (
	screenMark   = "|c^~s|"
	screenFormat = screenMark + "#{cursor_flag} #{cursor_x} #{cursor_y} #{alternate_on} #{window_activity}" + screenMark
)

// Screens returns what each pane shows, by pane id. If a pane has gone, it
// returns those that it read before that one, and an error.
func (s Server) Screens(ctx context.Context, panes ...string) (map[string]Screen, error) {
	screens := map[string]Screen{}
	for batch := range slices.Chunk(panes, captureBatch) {
		var commands [][]string
		for _, id := range batch {
			commands = append(commands, []string{"capturep", "-pt", id}, []string{"display", "-pt", id, screenFormat})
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

// cutScreen takes the first screen off tmux's answer. A pane may show the mark
// itself, so only a whole line of the right form ends one.
func cutScreen(out string) (screen Screen, rest string, ok bool) {
	length := 0
	for line := range strings.Lines(out) {
		var output int64
		if strings.HasPrefix(line, screenMark) {
			_, err := fmt.Sscanf(line, screenMark+"%t %d %d %t %d"+screenMark+"\n", &screen.Cursor, &screen.CursorX, &screen.CursorY, &screen.FullScreen, &output)
			if err == nil {
				screen.Text, screen.Output = out[:length], time.Unix(output, 0)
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
