// Package timing holds how long the commands wait for each thing, and how often they look.
package timing

import (
	"time"

	"ca/internal/poll"
)

const ms = time.Millisecond

// Waits for an agent.
var (
	// Start is for a program to come up. A very large session is slow.
	Start = poll.Wait{Limit: 2 * time.Minute, Every: 20 * ms}
	// Change is for a start or a switch that another process has begun.
	Change = poll.Wait{Limit: Start.Limit, Every: 100 * ms}
	// Settle is how long the gate waits for such a change, before it calls the agent busy.
	Settle = poll.Wait{Limit: 15 * time.Second, Every: 100 * ms}
	// Free is for work to end. The user's timeout is the limit.
	Free = poll.Wait{Limit: poll.Forever, Every: 300 * ms}
	// State is for `ca wait`, and Prompt is for a send.
	State  = poll.Wait{Limit: poll.Forever, Every: 100 * ms, Slowest: 500 * ms}
	Prompt = poll.Wait{Limit: poll.Forever, Every: 50 * ms, Slowest: time.Second}
	// Lines is for what is added to a log or the journal.
	Lines = poll.Wait{Limit: poll.Forever, Every: 100 * ms}
	// Helper is for a detached helper, which nobody waits for.
	Helper = poll.Wait{Limit: poll.Forever, Every: time.Second}
	// Appear is for a program to appear in a pane that a script has taken, and Follow is for it to
	// end. Between two looks, the program's log tells what it has switched to.
	Appear = poll.Wait{Limit: 2 * time.Minute, Every: 250 * ms, Slowest: 2 * time.Second}
	Follow = poll.Wait{Limit: time.Minute, Every: 500 * ms}
)

// Waits for a process, a pane or a drive.
var (
	// Shutdown is for a host to end its program, which is killed after ten seconds.
	Shutdown = poll.Wait{Limit: 15 * time.Second, Every: 15 * ms, Slowest: 50 * ms}
	// Host is for a host, or a tmux server, to take a request.
	Host = poll.Wait{Limit: 5 * time.Second, Every: 15 * ms}
	// Exit is for a host or a shell that has nothing left to do.
	Exit = poll.Wait{Limit: 2 * time.Second, Every: 5 * ms, Slowest: 25 * ms}
	// Holder is for a program whose terminal has just gone to let go of its session.
	Holder = poll.Wait{Limit: 5 * time.Second, Every: 100 * ms}
	// Pane is for a pane to fall vacant. A shell's prompt runs commands of its own for a moment, and
	// tmux takes one to notice that a pane's process has died.
	Pane = poll.Wait{Limit: 500 * ms, Every: 50 * ms}
	// Plugins is for a new tmux server's plugins. The limit counts from the server's start.
	Plugins = poll.Wait{Limit: 10 * time.Second, Every: 100 * ms}
	// Shells is for the shells that those have made to run what was typed into them.
	Shells = poll.Wait{Limit: time.Minute, Every: 100 * ms}
	// Process is for a process that ends by itself, however long that takes.
	Process = poll.Wait{Limit: poll.Forever, Every: 20 * ms, Slowest: 100 * ms}
	// Store is longer than any honest write to a program's database.
	Store = poll.Wait{Limit: 2 * time.Second, Every: 50 * ms}
	// Drive is for workspaces to appear after a login.
	Drive = poll.Wait{Limit: 5 * time.Minute, Every: 2 * time.Second}
)

// Waits for the effect of a key, which most likely comes soon.
var (
	// Read is for a program to read the keys in its terminal, and Starved for it to show them on a
	// machine that keeps it waiting.
	Read    = poll.Wait{Limit: 2 * time.Second, Every: 20 * ms}
	Starved = poll.Wait{Limit: 9 * time.Second, Every: 20 * ms}
	// Echo is for a key to show.
	Echo = poll.Wait{Limit: 10 * time.Second, Every: 5 * ms, Slowest: 25 * ms}
	// Brief is for a key that may have no effect, and Redraw for a box to empty, which it never does if
	// someone types on.
	Brief  = Echo.For(3 * time.Second)
	Redraw = Echo.For(5 * time.Second)
	// Retry is for tmux to take a key that it has refused.
	Retry = poll.Wait{Limit: Brief.Limit, Every: 25 * ms}
	// Record is for a prompt that has left the box to be recorded, or for a switch of session.
	Record = Echo.For(30 * time.Second)
	// Lag is for a program's records and its screen to agree. Either may be behind.
	Lag = poll.Wait{Limit: 2 * time.Second, Every: 50 * ms}
	// Reply is for a turn to end.
	Reply = poll.Wait{Limit: poll.Forever, Every: 5 * ms, Slowest: 50 * ms}
)

// Waits for an agent's lock.
const (
	// LongLock is enough for a launch or a sweep to let go of it.
	LongLock = 45 * time.Second
	// ShortLock is for a command that holds it only briefly.
	ShortLock = time.Second
)
