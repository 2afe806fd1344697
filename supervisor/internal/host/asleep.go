package host

import (
	"context"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
	"ca/tmux"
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
				h.muteKeys()
				h.term.dropKeys()
				return h.onceUnlocked(woken)
			}
		}
	}
	e, _ := h.wait(0)
	return e
}

// muted is a pane whose input is off until the program is up, and has been held against its
// recipe. That also keeps someone who types at a sleeper without looking from submitting the
// end of a sentence, without its start.
type muted struct {
	release func()
	// until is when keys come back, even if someone is still typing.
	until time.Time
}

func (h *host) muteKeys() {
	const limit = time.Minute
	if h.muted.release != nil {
		return
	}
	keys, err := h.tmux.Keyboard(context.Background(), h.pane)
	if err == nil {
		_, h.muted.release, err = keys.Alone(context.Background())
	}
	h.muted.until = time.Now().Add(limit)
	h.swallow("keeping keys out", err)
}

// unmuteKeys gives the pane its keys back, and reports whether it has them. If patient,
// it does not while someone is still typing.
func (h *host) unmuteKeys(patient bool) bool {
	// tmux tells the time of a key to the second.
	const pause = 2 * time.Second
	if h.muted.release == nil {
		return true
	}
	if patient && time.Now().Before(h.muted.until) {
		panes, _ := h.tmux.Panes(context.Background())
		if slices.ContainsFunc(panes, func(p tmux.Pane) bool { return p.ID == h.pane && time.Since(p.Input) < pause }) {
			return false
		}
	}
	h.muted.release()
	h.muted = muted{}
	return true
}

// saveAsleep also does for a host that starts asleep what coming up would have done.
func (h *host) saveAsleep() (saved bool) {
	h.file.Log = ""
	if h.file.Error == "" {
		h.pin(h.Why)
		h.file.Dir, h.file.Slept = h.Cwd, true
		if !h.hasKeptRecipe() {
			h.keepRecipe()
		}
		h.announce(api.Idle, api.Asleep)
	} else {
		h.announce(api.Crashed, h.file.Error)
	}
	h.setPhase(state.Asleep, h.file.Error)
	h.answerCalls()
	return h.file.Equal(h.saved)
}

func (h *host) showAsleep() {
	// A long turn has many messages between its prompt and its reply.
	const messages, reach, characters = 50, 8 << 20, 20_000
	var prompt, reply string
	err := h.home.Sessions().Transcript(h.Session, api.Span{Last: messages, Reach: reach}).Read(func(said api.Said) error {
		reply = render.Start(said.Text, characters)
		if said.Role == api.FromUser {
			prompt, reply = reply, ""
		}
		return nil
	})
	h.swallow("reading the last exchange", err)
	notice := "ca: " + h.Agent + " is asleep; press any key to wake it"
	if h.file.Error != "" {
		notice = "ca: " + h.Agent + " could not be started: " + h.file.Error + "\nca: press any key to try again"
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
		most = min(most, room-len(lines)-1)
		if text == "" || most < 1 {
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

// bedtime decides when to try to put an idle agent to sleep. The host only proposes
// that: a helper takes it through the gate, like any other end of a program.
type bedtime struct {
	// after is the agent's sleep_after, as read from the config that had the stamp.
	after   time.Duration
	stamp   files.Stamp
	wasRead bool
	// usedAt is when the agent was last busy or typed into, and triedAt is the last try.
	usedAt, triedAt time.Time
}

// isDue counts a try if it returns true. Something may keep an agent awake all night,
// so tries are spaced out.
func (b *bedtime) isDue(now time.Time) bool {
	pause := min(max(b.after/4, time.Second), 10*time.Minute)
	if b.after == 0 || now.Sub(b.usedAt) < b.after || now.Sub(b.triedAt) < pause {
		return false
	}
	b.triedAt = now
	return true
}

func (r *run) considerSleep(now time.Time) {
	b, verdict := &r.bedtime, r.stack.Verdict
	if verdict.State != api.Idle || b.usedAt.Before(r.began) || r.keys.last.After(b.usedAt) || len(verdict.Against(policy.Sleep)) > 0 {
		b.usedAt = now
		return
	}
	if stamp, _ := files.StampOf(r.Config); stamp != b.stamp || !b.wasRead {
		b.after, b.stamp, b.wasRead = 0, stamp, true
		cfg, err := configs.Load(r.helperEnv())
		if r.swallow("reading sleep_after", err); err == nil {
			b.after = cfg.Agent(r.Agent).SleepAfter
		}
	}
	if b.isDue(now) {
		_, err := fleet.StartHelper(r.Self, r.helperEnv(), fleet.SleepMode, r.Agent)
		r.swallow("trying to sleep", err)
	}
}
