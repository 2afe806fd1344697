package supervisor

import (
	"ca/internal/api"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
)

// The values that the supervisor takes and returns, under names that a program
// outside this module can use. Their fields are documented where they are declared.
type (
	// User is whoever gave the command.
	User = api.User
	// Launch is what a user may add to a start.
	Launch = api.Launch
	// Renewal is how to move an agent to a fresh session.
	Renewal = api.Renewal
	// Roll is how to restart running agents one after another.
	Roll = api.Roll
	// Fork is where the copy of an agent is to work.
	Fork = api.Fork
	// Forgotten is what is left of an agent that was forgotten.
	Forgotten = api.Forgotten
	// Outcome is where one agent stands after a command.
	Outcome = api.Outcome
	// BusyError is an agent that was left running, since ending it would cost work.
	BusyError = api.BusyError
	// Blocker is one thing that ending an agent would cost.
	Blocker = api.Blocker

	// Message is something to say to an agent.
	Message = api.Message
	// Sent is a message that the program has taken.
	Sent = api.Sent
	// Request is what an agent is asking.
	Request = api.Request
	// Answer is a reply to a Request.
	Answer = api.Answer
	// Answered is an answer that the program has taken.
	Answered = api.Answered
	// Log is how to read an agent's conversation.
	Log = api.Log
	// Span is the part of it to read.
	Span = api.Span
	// Search is something to look for in conversations.
	Search = api.Search
	// Said is one part of a conversation.
	Said = api.Said
	// Resumption is how to bring agents back.
	Resumption = api.Resumption
	// Entry is one line of the journal.
	Entry = api.Entry

	// Drain is how to empty the fleet.
	Drain = api.Drain
	// Draining is where one agent stands in a drain.
	Draining = api.Draining
	// Other is a session that is open in a program but not on its screen.
	Other = api.Other
	// Occupant is a process that works in an agent's workspace.
	Occupant = api.Occupant
	// Migrated is what a migration changed, or would change.
	Migrated = api.Migrated
	// Move is one agent's change of folder.
	Move = api.Move

	// Finding is one thing that is wrong, or worth knowing, with its fix.
	Finding = diagnose.Finding
	// Snapshot is the fleet as a Sweep has Seen it.
	Snapshot = fleet.Snapshot
	// Agent is one agent in a Snapshot.
	Agent = fleet.Agent
	// Repaired is what a repair found in a session.
	Repaired = api.Repaired
	// Checkup is the damage found in a session.
	Checkup = api.Checkup
	// Damage is one thing that would make a program refuse a session.
	Damage = api.Damage

	// ListOptions says what to put in a Listing.
	ListOptions = api.ListOptions
	// Listing is every agent.
	Listing = api.Listing
	// Status is one agent, with the evidence.
	Status = api.Status
	// Examination is one run of the doctor, and gives a Report.
	Examination = api.Examination
	// MachineInfo is what a machine has.
	MachineInfo = api.MachineInfo
	// Identity is who a machine is.
	Identity = api.Identity
	// Receipt is what the target of a move knows of it.
	Receipt = api.Receipt
	// Passport is what another machine must know of an agent.
	Passport = api.Passport
	// Import is how to take an agent in.
	Import = api.Import
	// Admission is a machine's answer to a Passport.
	Admission = api.Admission
	// Departure is how to fence an agent, and stop it.
	Departure = api.Departure
	// Report is what the doctor found.
	Report = api.Report
)

// MaxMessage is the most bytes that one send takes.
const MaxMessage = api.MaxMessage

// Everything is the Last of a Span that leaves nothing out.
const Everything = api.Everything
