package survey

import (
	"fmt"
	"slices"
	"strings"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

// Rows that are sent singly wait for a slot. Larger batches of those would only
// give the collector more to scan, and a stop more to wait for.
const gatherToSend, gatherToPack = 4, 16

// fewOutputs have a thousand slots between them, by default.
const fewOutputs = 10

// Plan is what a survey found of one stream.
type Plan struct {
	Route ledger.Route
	// Inputs counts our inputs. A sequence builds its later ones only when their turn comes.
	Inputs                     int
	HasSequence, HasCheckpoint bool
	ReadsStdin, WritesStdout   bool
	// OutputResources holds the labels of those that the stream uses.
	OutputResources []string
	// Problems are the reasons to refuse the config. Each starts with a path, and ends with the cure.
	Problems []string
}

// planner holds what the walk over a stream's outputs has found.
type planner struct {
	Plan
	root *component
	// isCaught is true if something acts on a failure of one of our outputs.
	isCaught bool
	// hasOtherOutput is true if a row's first stop may be an output that is not ours.
	hasOtherOutput bool
	// spinners would repeat a bad row for ever, unless the ledger keeps its failure from them.
	spinners []*component
	queues   []string
}

// above is what stands between the pipeline and an output.
type above struct {
	// spinner repeats a failed write without end.
	spinner           *component
	isRetried         bool
	isCaught, isSpare bool
}

// Plan surveys a stream. Call it once all resources have been read.
func (r *Resources) Plan(stream Stream) Plan {
	p := &planner{root: r.resolve(stream.root, nil)}
	var start above
	for _, buffer := range p.root.find(isBuffer) {
		start = above{spinner: buffer, isRetried: true}
	}
	for _, output := range p.root.childrenOf(kindOutput) {
		p.follow(output, start)
	}

	p.Inputs = len(p.root.find(isOurInput))
	p.HasSequence = p.root.has(func(c *component) bool { return c.is(kindInput, "sequence") })
	for _, reference := range p.root.find(func(c *component) bool { return c.is(kindOutput, "resource") }) {
		p.OutputResources = append(p.OutputResources, reference.text())
	}

	p.HasCheckpoint = p.root.has(hasCheckpoint)
	p.ReadsStdin = p.root.has(func(c *component) bool { return c.is(kindInput, "stdin") })
	p.WritesStdout = p.root.has(func(c *component) bool { return c.is(kindOutput, "stdout", catalog.StdoutOutput) })

	route := &p.Route
	route.Spreads = len(p.queues) > fewOutputs && !p.root.has(packs) && !p.root.has(holdsRowsForABatch)
	slices.Sort(p.queues)
	route.Queues = strings.Join(slices.Compact(p.queues), ", ")
	route.Buffered = p.root.has(acknowledgesEarly)
	route.Direct = !p.isCaught && !p.root.has(isOtherInput) && !p.root.has(isUnknown) && !p.root.has(mergesUnseen)
	route.Exclusive = !route.Copies && (!p.hasOtherOutput || !p.root.has(multiplies))
	route.Dedupes = p.root.has(func(c *component) bool { return c.is(kindProcessor, "dedupe") })
	switch {
	case !route.Direct || p.root.has(func(c *component) bool { return !ignoresBatches(c) }):
	case p.root.has(packs):
		route.GatherUpTo = gatherToPack
	default:
		route.GatherUpTo = gatherToSend
	}

	p.findProblems()
	slices.Sort(p.Problems)
	p.Problems = slices.Compact(p.Problems)
	return p.Plan
}

func isOurInput(c *component) bool {
	_, isOurs := catalog.InputNamed(c.name)
	return c.kind == kindInput && isOurs
}

func isOtherInput(c *component) bool {
	onlyArranges := c.is(kindInput, "broker", "batched", "sequence", "read_until", "resource") && len(c.childrenOf(kindInput)) > 0
	return c.kind == kindInput && !isOurInput(c) && !onlyArranges
}

func hasCheckpoint(c *component) bool { return isOurInput(c) && isSet(c.field("checkpoint")) }

func isOurOutput(c *component) bool { return c.is(kindOutput, catalog.QueueComponent) }

func packs(c *component) bool { return isOurOutput(c) && isSet(c.field("pack", "enabled")) }

// holdsRowsForABatch relies on every such policy having a period, since one without is refused.
func holdsRowsForABatch(c *component) bool {
	return isSet(c.field("batching", "period")) || isSet(c.field("policy", "period"))
}

func isBuffer(c *component) bool { return c.kind == kindBuffer && c.name != "none" }

func acknowledgesEarly(c *component) bool {
	return isBuffer(c) || c.is(kindInput, "sequence") && !slices.Contains([]any{nil, "none"}, scalar(c.field("sharded_join", "type")))
}

// follow goes down to each output that a row can reach.
func (p *planner) follow(c *component, at above) {
	children := c.childrenOf(kindOutput)
	switch {
	case isOurOutput(c):
		p.queues = append(p.queues, fmt.Sprint(c.field("queue_name")))
		p.isCaught = p.isCaught || at.isCaught
		p.Route.Retries = p.Route.Retries || at.isRetried
		if hasDeadLetter := len(children) > 0; at.spinner != nil && !hasDeadLetter {
			p.spinners = append(p.spinners, at.spinner)
		}
		return
	case len(children) == 0:
		p.hasOtherOutput = p.hasOtherOutput || !at.isSpare
	case c.name == "fallback":
		for i, child := range children {
			next := at
			if i < len(children)-1 {
				next.isCaught, next.spinner = true, nil
			}
			next.isSpare = at.isSpare || i > 0
			p.follow(child, next)
		}
		return
	default:
		at = p.through(c, at)
	}
	for _, child := range children {
		p.follow(child, at)
	}
}

// through returns what stands above the children of an output that arranges others.
func (p *planner) through(c *component, at above) above {
	var retries, isEndless bool
	switch c.name {
	case "resource", "reject_errored":
	case "retry":
		retries, isEndless = true, !isSet(c.field("max_retries")) && !isSet(c.field("backoff", "max_elapsed_time"))
	case "broker":
		pattern, isGiven := c.field("pattern").(string)
		fansOut := !isGiven || strings.HasPrefix(pattern, "fan_out")
		hasSeveral := len(c.childrenOf(kindOutput)) > 1 || isSet(c.field("copies")) && scalar(c.field("copies")) != 1
		p.Route.Copies = p.Route.Copies || fansOut && hasSeveral
		retries = fansOut && !strings.HasSuffix(pattern, "_fail_fast")
		isEndless = retries
	case "switch":
		cases, _ := c.field("cases").([]any)
		p.Route.Copies = p.Route.Copies || slices.ContainsFunc(cases, func(one any) bool { return isSet(dig(one, "continue")) })
		retries = isSet(c.field("retry_until_success"))
		isEndless = retries
	default:
		at.isCaught, at.spinner = true, nil
	}
	at.isRetried = at.isRetried || retries
	if isEndless {
		at.spinner = c
	}
	return at
}

func (p *planner) refuse(c *component, format string, args ...any) {
	p.Problems = append(p.Problems, c.path+": "+fmt.Sprintf(format, args...))
}
