package outage

// Scenarios is all of them.
var Scenarios = []Scenario{
	{"an interrupted transaction rolls back", false, interruptedTransaction},
	{"an unanswered commit has an unknown outcome", false, unansweredCommit},
	{"an old link's message cannot be acknowledged", false, staleAck},
	{"with no broker, calls fail and say why", false, noBroker},
	{"a silent peer holds nothing up", false, silentPeer},
	{"a dead link is noticed and replaced", false, deadLink},
	{"a slow handler and a lone sender stay connected", false, heartbeats},
	{"a refusal that waiting cannot cure is reported", false, refusals},
	{"traffic resumes within two seconds", true, resumption},
	{"every restart restores the consumers", true, restarts},
}
