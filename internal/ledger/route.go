package ledger

// Route is what a config does with rows between our inputs and our outputs.
// cli.Main works it out. The zero value assumes nothing, and so trusts the engine's acknowledgements.
type Route struct {
	// Direct means that nothing between them acts on a failure or hides a merge.
	// Our outputs then note a failure on the row's ticket and keep it from the
	// engine, which would log it for each row, and blur which rows it was for.
	Direct bool
	// Retries means that the engine itself repeats a failed write for ever, as
	// under retry, fan_out and a buffer. It still gets the failures that may pass.
	Retries bool
	// Buffered means that rows are acknowledged before any output sees them.
	Buffered bool
	// Exclusive means that each row is meant for one output of ours, and no other.
	// What that output stored is then delivered, whatever befell the rest of its batch.
	Exclusive bool
	// Copies means that a batch's error may come from one of several outputs that
	// all need its rows, and so proves nothing about the rows that it does not mark.
	Copies bool
	// Dedupes means that a processor drops a row that it has seen before, a replayed one too.
	Dedupes bool
	// GatherUpTo is how many waiting rows an input may hand over at once, which saves most
	// of the engine's CPU. It is 0 if something depends on how rows are batched.
	GatherUpTo int
	// Spreads means that rows go singly to so many outputs that their slots no
	// longer bound the requests under way, and so the input has to.
	Spreads bool
	// Queues names the queues that rows are sent to, as in "alerts, events".
	Queues string
}
