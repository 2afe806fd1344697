package api

// Each verb is declared here with the types of its options and its result, and is bound to its
// method in supervisor/verbs.go. Its name and the JSON of its types are what other machines see.

// The verbs that only look, or note what the user has seen.
var (
	KnownVerb    = forAgents[None, string]("known", Looks)
	RunningVerb  = forMachine[None, []string]("running", Looks)
	ListVerb     = forMachine[ListOptions, Listing]("list", Looks)
	StatusVerb   = forAgent[None, Status]("status", Looks)
	SessionsVerb = forAgent[None, []Session]("sessions", Looks)
	PinnedVerb   = forAgent[None, Pin]("pinned", Looks)
	RequestVerb  = forAgent[None, *Request]("request", Looks)
	LogVerb      = forAgent[Log, None]("log", Looks)
	SearchVerb   = forGroup[Search]("search", Looks, first[None])
	EventsVerb   = forGroup[Reading]("events", Looks, first[None])
	WaitVerb     = forAgents[Awaiting, Outcome]("wait", Looks)
	AssessVerb   = forAgents[None, Draining]("assess", Looks)
	ExamineVerb  = forMachine[Examination, Report]("examine", Looks)
	// MarkReadVerb takes the id of a turn's result.
	MarkReadVerb = forAgent[string, None]("mark-read", Looks)
	// PreviewVerb is for a pane, and the next two for the start of a session's id. These have
	// addresses as agents do.
	PreviewVerb          = forAgent[None, string]("preview", Looks)
	WhoVerb              = forMachine[None, Use]("who", Looks)
	SessionsStartingVerb = forAgent[None, []Session]("sessions-starting", Looks)
)

// The verbs that change agents. An option that is a bool is --force, or for a repair --dry-run.
var (
	UpVerb        = forAgents[Launch, Outcome]("up", Acts)
	StopVerb      = forAgents[bool, Outcome]("stop", Acts)
	SleepVerb     = forAgents[bool, Outcome]("sleep", Acts)
	RestartVerb   = forAgent[Roll, Outcome]("restart", Acts)
	RollVerb      = forAgents[Roll, Outcome]("roll", Acts)
	RenewVerb     = forAgent[Renewal, Outcome]("renew", Acts)
	ForgetVerb    = forAgent[None, Forgotten]("unlist", Acts)
	RenameVerb    = forAgent[Renaming, Outcome]("rename", Acts)
	ForkVerb      = forAgent[Forking, Outcome]("fork", Acts)
	MoveVerb      = forAgent[Relocation, Outcome]("move", Acts)
	SendVerb      = forAgent[Message, Sent]("send", Acts)
	AnswerVerb    = forAgent[Answer, Answered]("answer", Acts)
	InterruptVerb = forAgents[None, Outcome]("interrupt", Acts)
	FixVerb       = forMachine[Examination, Report]("fix", Acts)
	RepairVerb    = forAgent[bool, Repaired]("repair", Acts)
	DrainVerb     = forAgents[Drain, Draining]("drain", Acts)
	MigrateVerb   = forMachine[Migration, Migrated]("migrate", Acts)
	ResumeVerb    = forAgents[Resumption, Outcome]("bring-back", Acts)
	// PinVerb takes a session's id, or a unique prefix.
	PinVerb          = forAgent[string, None]("pin", Acts)
	CheckDrainedVerb = forGroup[bool]("check-drained", Acts, joinRemains)
)

// The verbs that reach another machine, and move an agent there. An option that is a string is
// the move's ticket.
var (
	// DescribeVerb acts in that it looks for the programs where a start would look.
	DescribeVerb = forMachine[None, MachineInfo]("describe", Acts)
	IdentifyVerb = forMachine[None, Identity]("identify", Looks)
	PassportVerb = forAgent[None, Passport]("passport", Looks)
	AdmitVerb    = forMachine[Application, Admission]("admit", Acts)
	DepartVerb   = forAgent[Departure, Passport]("depart", Acts)
	ExportVerb   = forAgent[string, None]("export", Looks)
	ImportVerb   = forMachine[Import, Outcome]("import", Acts)
	RefuseVerb   = forAgent[string, Receipt]("refuse", Acts)
	SettleVerb   = forAgent[Settlement, None]("settle", Acts)
)
