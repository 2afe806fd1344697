package tmux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ErrRefused means that nothing was typed, because the pane had changed.
var ErrRefused = errors.New("the pane is not taking text")

// Keyboard types into one program. tmux itself checks, in the same step as
// each input, that the program still has the terminal and shows its cursor,
// so keys cannot land in a menu or in the shell of a program that has died.
type Keyboard struct {
	server Server
	// program is what programFormat gave when the keyboard was bound.
	pane, program string
	// ready is a format that expands to 1 while the program takes text.
	ready string
	// alone is true while it has the pane to itself.
	alone bool
	// ReportsFocus is true if tmux tells programs when the user comes and goes.
	ReportsFocus bool
}

// Keyboard leaves copy mode, which would swallow keys and newlines, and binds
// a keyboard to what runs in the pane now.
func (s Server) Keyboard(ctx context.Context, pane string) (Keyboard, error) {
	out, err := s.run(ctx, nil, []string{"copy-mode", "-q", "-t", pane},
		[]string{"display-message", "-p", "-t", pane, "#{pane_synchronized}#{pane_input_off}#{focus-events} " + programFormat})
	if err != nil {
		return Keyboard{}, err
	}
	modes, program, _ := strings.Cut(strings.TrimSuffix(out, "\n"), " ")
	if !strings.HasPrefix(modes, "00") {
		return Keyboard{}, fmt.Errorf("pane %s has synchronize-panes on or its input off; undo that in tmux first", pane)
	}
	return Keyboard{server: s, pane: pane, program: program, ReportsFocus: modes == "001"}.WithCursor(), nil
}

// programFormat has no character that a format would need escaped.
const programFormat = "#{pane_pid}#{alternate_on}#{s/[^A-Za-z0-9]//:pane_current_command}"

// Type pastes text, if there is any, and then presses the keys, by tmux's names
// for them. The text is on no command line.
func (k Keyboard) Type(ctx context.Context, text string, keys ...string) error {
	return k.input(ctx, k.ready, text, keys)
}

// At returns a keyboard that also types only while the cursor is still in a place. A menu, an
// editor or a person's key would move it from there.
func (k Keyboard) At(x, y int) Keyboard {
	k.ready = fmt.Sprintf("#{&&:%s,#{==:#{cursor_x}/#{cursor_y},%d/%d}}", k.ready, x, y)
	return k
}

// Anywhere returns a keyboard that does not need the cursor to show.
func (k Keyboard) Anywhere() Keyboard {
	k.ready = "1"
	return k
}

// WithCursor returns a keyboard that needs the cursor to show, as a new one does.
func (k Keyboard) WithCursor() Keyboard {
	k.ready = "#{cursor_flag}"
	return k
}

// Alone turns the pane's input off for everyone else, until release is called or
// this process dies. The keyboard that it returns needs no cursor to type, so it
// is for a caller that has seen what the keys will go to.
func (k Keyboard) Alone(ctx context.Context) (_ Keyboard, release func(), err error) {
	// The keeper waits for the end of its input, which even a SIGKILL of ca brings.
	undo := k.server.command(context.Background(), []string{"select-pane", "-e", "-t", k.pane})
	keeper := exec.Command("/bin/sh", append([]string{"-c", `read -r _; exec "$@"`, "sh"}, undo.Args...)...)
	keeper.Env, keeper.Dir, keeper.SysProcAttr = undo.Env, undo.Dir, &syscall.SysProcAttr{Setsid: true}
	tether, err := keeper.StdinPipe()
	if err == nil {
		err = keeper.Start()
	}
	if err != nil {
		return Keyboard{}, nil, fmt.Errorf("cannot keep other keys from pane %s: %w", k.pane, err)
	}
	release = func() {
		_ = tether.Close()
		done := make(chan error, 1)
		go func() { done <- keeper.Wait() }()
		select {
		case <-done:
		case <-time.After(patience):
		}
	}
	if err := k.server.do(ctx, []string{"select-pane", "-d", "-t", k.pane}); err != nil {
		release()
		return Keyboard{}, nil, err
	}
	k.alone, k.ready = true, "#{pane_input_off}"
	return k, release, nil
}

// Focus tells the program that its terminal has gained or lost the focus. That
// is no key, so it is sent even while the cursor is hidden.
func (k Keyboard) Focus(ctx context.Context, gained bool) error {
	if gained {
		return k.input(ctx, "1", "", []string{"\x1b[I"})
	}
	return k.input(ctx, "1", "", []string{"\x1b[O"})
}

// input acts only if the format ready expands to 1.
func (k Keyboard) input(ctx context.Context, ready, text string, keys []string) error {
	guard := "#{==:" + ready + "#{pane_in_mode}" + programFormat + ",10" + k.program + "}"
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
	if k.alone {
		// tmux takes no client's key between the commands of one list.
		inputOn, inputOff := "select-pane -e -t '"+k.pane+"'", "select-pane -d -t '"+k.pane+"'"
		typed = slices.Concat([]string{inputOn}, typed, []string{inputOff})
	}
	commands = append(commands, []string{"if-shell", "-F", "-t", k.pane, guard, strings.Join(typed, " ; "), refused})
	out, err := k.server.run(ctx, strings.NewReader(text), commands...)
	if err == nil && strings.Contains(out, "refused") {
		return ErrRefused
	}
	return err
}
