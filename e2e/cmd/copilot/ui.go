package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

type ui struct {
	cooked           *term.State
	lines            []string
	box              string
	vim              vimMode
	statusRows       []string
	dialog           *dialog
	working, blurred bool
	// turn counts finished turns, and steps are the slow ones' next moves.
	turn  int
	steps chan func()
	// calls are the tools that the step has yet to finish, and pending steers the turn.
	calls   []toolCall
	pending string
	// prompt is the latest, and subagents counts those at work.
	prompt    string
	subagents int
	// unread is input that ends part-way through a paste or a character.
	unread string
}

type vimMode string

const noVim, insert, normal vimMode = "", "INSERT", "NORMAL"

const enter, escape, backspace, ctrl = '\r', 0x1b, 0x7f, 0x1f

func (c *copilot) interact() {
	keyDelay, _ := time.ParseDuration(os.Getenv("STAND_IN_KEY_DELAY"))
	keyWork, _ := time.ParseDuration(os.Getenv("STAND_IN_KEY_WORK"))
	c.steps = make(chan func())
	// Reading only on request leaves the keyboard to a restarted child.
	input, more := make(chan string), make(chan bool)
	go func() {
		for buf := make([]byte, 64<<10); ; <-more {
			n, err := os.Stdin.Read(buf)
			if err != nil {
				return
			}
			input <- string(buf[:n])
		}
	}()
	c.enterScreen()
	settings := readSettings(c.home)
	if c.statusRows = settings.statusRows(); settings.EditorMode == "vim" {
		c.vim = insert
	}
	first := func() { c.submit(c.flag("-i")) }
	if settings.trustsFolder() {
		first()
	} else {
		c.dialog = trustDialog(first, func() { c.exit(1) })
	}
	for {
		c.draw()
		select {
		case text := <-input:
			time.Sleep(keyDelay)
			for began := time.Now(); time.Since(began) < keyWork; {
				continue
			}
			c.unread += text
			for taken := true; taken; {
				taken = c.takeKey()
			}
			more <- true
		case step := <-c.steps:
			step()
		case sig := <-c.signals:
			if sig == syscall.SIGCONT {
				c.enterScreen()
			} else if sig != syscall.SIGTSTP {
				c.exit(0)
			}
		}
	}
}

func (c *copilot) enterScreen() {
	if c.cooked == nil {
		c.cooked, _ = term.MakeRaw(0)
		fmt.Print("\x1b[?1049h\x1b[?2004h\x1b[?1002h")
	}
}

func (c *copilot) leaveScreen() {
	if c.cooked != nil {
		fmt.Print("\x1b[?1002l\x1b[?2004l\x1b[?1049l\x1b[?25h")
		_ = term.Restore(0, c.cooked)
		c.cooked = nil
	}
}

// takeKey acts on the next key or paste, and reports whether there was one.
func (c *copilot) takeKey() bool {
	if rest, isPaste := strings.CutPrefix(c.unread, "\x1b[200~"); isPaste {
		text, after, whole := strings.Cut(rest, "\x1b[201~")
		if whole {
			if c.unread = after; os.Getenv("STAND_IN_DROPS_PASTE") != "" {
				must(os.Unsetenv("STAND_IN_DROPS_PASTE"))
			} else if c.dialog == nil && c.vim != normal {
				c.box += strings.NewReplacer("\r", "\n", "\t", "    ").Replace(text)
			} else if c.dialog != nil && c.dialog.inField() {
				c.dialog.typed += strings.ReplaceAll(text, "\r", "\n")
			}
		}
		return whole
	}
	if rest, isSequence := strings.CutPrefix(c.unread, "\x1b["); isSequence {
		end := strings.IndexFunc(rest, func(r rune) bool { return r >= '@' })
		if end >= 0 {
			c.unread, c.blurred = rest[end+1:], rest[0] == 'O' || c.blurred && rest[0] != 'I'
			if c.dialog != nil {
				c.dialog.move(map[byte]int{'A': -1, 'B': 1}[rest[0]])
			}
		}
		return end >= 0
	}
	if !utf8.FullRuneInString(c.unread) {
		return false
	}
	key, size := utf8.DecodeRuneInString(c.unread)
	c.unread = c.unread[size:]
	c.press(key)
	return true
}

func (c *copilot) press(key rune) {
	s := c.current()
	switch {
	case key == 'z'&ctrl:
		c.leaveScreen()
		_ = syscall.Kill(0, syscall.SIGTSTP)
		if self, _ := unix.Getsid(0); self != syscall.Getpgrp() {
			// The handler keeps SIGTSTP from stopping it under a shell.
			_ = syscall.Kill(0, syscall.SIGSTOP)
		}
	case c.dialog != nil:
		c.pressInDialog(key)
	case key == escape && c.vim == insert:
		c.vim = normal
	case c.vim == normal && key >= ' ':
		if key == 'a' || key == 'i' {
			c.vim = insert
		}
	case key == 'g'&ctrl:
		c.edit()
	case (key == escape || key == 'c'&ctrl) && c.working:
		c.end("abort", data{})
	case key == 'c'&ctrl:
		c.box = ""
	case key == enter && c.working && !strings.HasPrefix(c.box, "/"):
		c.pending, c.box, s.stash = strings.TrimSpace(c.box), s.stash, ""
	case key == enter && !c.working && os.Getenv("STAND_IN_DROPS_ENTER") == "":
		text := c.box
		if c.box = ""; !strings.HasPrefix(text, "/") {
			c.box, s.stash = s.stash, ""
		}
		c.submit(strings.TrimSpace(text))
	case key == 's'&ctrl:
		c.box, s.stash = s.stash, c.box
	case key == 'u'&ctrl:
		c.box = c.box[:strings.LastIndex(c.box, "\n")+1]
	case key == backspace:
		_, size := utf8.DecodeLastRuneInString(c.box)
		c.box = c.box[:len(c.box)-size]
	case key >= ' ':
		c.box += string(key)
	}
}

// edit lends the terminal to the user's editor. A signal still ends Copilot.
func (c *copilot) edit() {
	c.leaveScreen()
	editor := exec.Command(os.Getenv("EDITOR"))
	editor.Stdin, editor.Stdout = os.Stdin, os.Stdout
	done := make(chan error)
	go func() { done <- editor.Run() }()
	for {
		select {
		case <-done:
			c.enterScreen()
			return
		case sig := <-c.signals:
			if sig == syscall.SIGTERM || sig == syscall.SIGHUP {
				c.exit(0)
			}
		}
	}
}

func (c *copilot) submit(text string) {
	switch command, arg, _ := strings.Cut(text, " "); {
	case text == "":
	case command == "/new" || command == "/clear":
		c.lines = nil
		c.show(uuid.NewString())
	case command == "/resume":
		c.show(arg)
	case command == "/cwd":
		must(os.Chdir(arg))
		c.current().emit("session.context_changed", data{Cwd: arg})
		c.say("Changed working directory to: " + arg)
	case command == "/allow-all":
		c.setAllowAll(arg != "off")
	case command == "/vim":
		c.vim = insert
	case command == "/restart":
		c.restart()
	case command == "/exit" || text == "exit":
		c.leave()
	case text[0] == '/':
		c.say("Unknown command: " + command)
	case text[0] == '!':
		_ = c.shell(text[1:]).Run()
	default:
		c.begin(text)
		c.consult(c.current().request(text))
	}
}
