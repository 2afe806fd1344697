package host

import (
	"runtime/debug"
	"syscall"
	"time"

	"ca/internal/api"
	"ca/internal/render"
	"ca/internal/state"
)

// doze is the phase asleep. It does nothing at all between signals.
func (h *host) doze() event {
	h.run = nil
	h.term.takeKeys()
	defer h.term.reset()
	h.showAsleep()
	if !h.saveAsleep() {
		// Commands could not tell that it sleeps, and so would never wake it.
		return event{kind: woken, why: "a run file that cannot be written"}
	}
	debug.FreeOSMemory()
	for h.asked == nil {
		h.term.notifyOfKey(h.signals)
		switch h.pause(24 * time.Hour) {
		case syscall.SIGWINCH:
			h.showAsleep()
		case syscall.SIGCHLD:
			reapEach(func(int, syscall.WaitStatus) {})
		case keySignal:
			if h.term.hasKeys() {
				h.term.show([]string{"ca: waking " + h.Agent})
				h.term.dropKeys()
				return h.onceUnlocked(woken)
			}
		}
	}
	e, _ := h.wait(0)
	return e
}

// saveAsleep also does for a host that starts asleep what coming up would have done.
func (h *host) saveAsleep() (saved bool) {
	h.pin(h.Why)
	h.file.Dir, h.file.Flags, h.file.Log, h.file.Slept = h.Cwd, h.Chosen, "", true
	h.announce(api.Idle, api.Asleep)
	h.setPhase(state.Asleep, h.file.Error)
	h.answerCalls()
	return h.file == h.saved
}

func (h *host) showAsleep() {
	// A long turn has many messages between its prompt and its reply.
	const messages, reach, characters = 50, 8 << 20, 20_000
	var prompt, reply string
	err := h.home.Sessions().Transcript(h.Session, api.Span{Last: messages, Reach: reach}).Read(func(said api.Said) error {
		if reply = render.Start(said.Text, characters); said.Role == api.FromUser {
			prompt, reply = reply, ""
		}
		return nil
	})
	h.swallow("reading the last exchange", err)
	notice := "ca: " + h.Agent + " is asleep; press any key to wake it"
	if h.file.Error != "" {
		notice = "ca: it could not be woken: " + h.file.Error + "\n" + notice
	}
	columns, rows := h.term.size()
	h.term.show(asleepScreen(prompt, reply, notice, columns, rows))
}

// asleepScreen fits the start of a prompt, the start of its reply and a notice into a
// pane. The notice is the last to be cut.
func asleepScreen(prompt, reply, notice string, columns, rows int) []string {
	const promptLines = 3
	below := render.Wrap(notice, columns)
	room := rows - len(below)
	var lines []string
	add := func(text string, most int) {
		// A blank line follows each part.
		if most = min(most, room-len(lines)-1); text == "" || most < 1 {
			return
		}
		part := render.Wrap(text, columns)
		if len(part) > most {
			part = append(part[:most-1], render.Clip(part[most-1]+" …", columns))
		}
		lines = append(append(lines, part...), "")
	}
	if prompt != "" {
		add("> "+prompt, promptLines)
	}
	add(reply, room)
	return append(lines, below[max(-room, 0):]...)
}
