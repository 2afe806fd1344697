package tmux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// ErrRefused means that nothing was typed, because the pane had changed.
var ErrRefused = errors.New("the pane is not taking text")

// Keyboard types into one program. tmux itself checks, in the same step as
// each input, that the program still has the terminal and shows its cursor,
// so keys cannot land in a menu or in the shell of a program that has died.
type Keyboard struct {
	server      Server
	pane, guard string
}

// Keyboard leaves copy mode, which would swallow keys and newlines, and binds
// a keyboard to what runs in the pane now.
func (s Server) Keyboard(ctx context.Context, pane string) (Keyboard, error) {
	out, err := s.run(ctx, nil, []string{"copy-mode", "-q", "-t", pane},
		[]string{"display-message", "-p", "-t", pane, "#{pane_synchronized}#{pane_input_off} " + programFormat})
	if err != nil {
		return Keyboard{}, err
	}
	modes, program, _ := strings.Cut(strings.TrimSuffix(out, "\n"), " ")
	if modes != "00" {
		return Keyboard{}, fmt.Errorf("pane %s has synchronize-panes on or its input off; undo that in tmux first", pane)
	}
	return Keyboard{s, pane, "#{==:#{cursor_flag}#{pane_in_mode}" + programFormat + ",10" + program + "}"}, nil
}

// programFormat has no character that a format would need escaped.
const programFormat = "#{pane_pid}#{alternate_on}#{s/[^A-Za-z0-9]//:pane_current_command}"

// Type pastes text, if there is any, and then presses the keys, which are
// tmux's names for them or else literal. The text is on no command line.
func (k Keyboard) Type(ctx context.Context, text string, keys ...string) error {
	var commands [][]string
	var typed []string
	refused := fmt.Sprintf("display-message -p refused ; copy-mode -q -t '%s'", k.pane)
	if text != "" {
		buffer := fmt.Sprintf("ca-%d-%s", os.Getpid(), strings.TrimPrefix(k.pane, "%"))
		commands = append(commands, []string{"load-buffer", "-b", buffer, "-"})
		typed = append(typed, fmt.Sprintf("paste-buffer -p -d -b %s -t '%s'", buffer, k.pane))
		refused += " ; delete-buffer -b " + buffer
	}
	for _, key := range keys {
		typed = append(typed, fmt.Sprintf("send-keys -t '%s' '%s'", k.pane, key))
	}
	commands = append(commands, []string{"if-shell", "-F", "-t", k.pane, k.guard, strings.Join(typed, " ; "), refused})
	out, err := k.server.run(ctx, strings.NewReader(text), commands...)
	if err == nil && strings.Contains(out, "refused") {
		return ErrRefused
	}
	return err
}
