package survey

import (
	"strings"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
)

func (p *planner) findProblems() {
	p.refuseSpinning()
	if p.Inputs == 0 {
		return
	}
	p.refuseEarlyAcknowledgement()
	p.refuseEndlessBatches()
	p.refuseLostMerges()
	p.refuseShiftingColumns()
}

func (p *planner) refuseSpinning() {
	if p.Route.Direct {
		return
	}
	for _, c := range p.spinners {
		// With another input, a stream that stalls on a bad row is the engine's own way, and is logged.
		if p.Inputs == 0 && !isBuffer(c) {
			continue
		}
		what, cure := "this "+c.name, "set dead_letter on the queue output"
		if isBuffer(c) {
			what = "the buffer"
		} else if c.name == "broker" {
			cure += ", or set pattern: fan_out_fail_fast"
		}
		p.refuse(c, "%s would repeat a bad row for ever; %s", what, cure)
	}
}

func (p *planner) refuseEarlyAcknowledgement() {
	for _, early := range p.root.find(acknowledgesEarly) {
		what, behind := "the buffer", p.root
		if !isBuffer(early) {
			what, behind = "sharded_join", early
		}
		for _, input := range behind.find(isOurInput) {
			if loss := lossOnAcknowledgement(input); loss != "" {
				p.refuse(early, "%s acknowledges rows before they are delivered, so %s; remove %s", what, loss, what)
			}
		}
	}
}

func lossOnAcknowledgement(input *component) string {
	entry, _ := catalog.InputNamed(input.name)
	switch {
	case entry.Commits:
		return "the " + input.name + " input would let go of rows that a stop then loses"
	case isSet(input.field("delete_on_finish")):
		return "delete_on_finish could delete a file whose rows were never stored"
	case hasCheckpoint(input):
		return "the checkpoint could pass rows that were never stored"
	}
	return ""
}

// refuseEndlessBatches looks for a policy that holds rows until more come. Our
// inputs bound the rows under way, and end only when all are settled, so none might.
func (p *planner) refuseEndlessBatches() {
	for _, c := range p.root.find(func(c *component) bool { return c.kind == kindOutput || c.kind == kindInput && c.has(isOurInput) }) {
		for _, name := range []string{"batching", "policy"} {
			count := scalar(c.field(name, "count"))
			holdsRows := isSet(count) || isSet(c.field(name, "byte_size")) || isSet(c.field(name, "check"))
			if holdsRows && count != 1 && !isSet(c.field(name, "period")) {
				p.refuse(c, "%s has no period, so a batch that is not full would wait for ever; add period: 1s", name)
			}
		}
	}
}

// refuseLostMerges looks for merges whose failure the engine would report for their first row alone.
func (p *planner) refuseLostMerges() {
	if p.root.has(groups) {
		for _, c := range p.root.find(mergesUnseen) {
			if strings.Contains(c.text(), "deleted(") {
				p.refuse(c, "this %s merges rows that were put in groups, so a failed send would be replayed for one of them alone; merge them with archive, and map the result", c.name)
			}
		}
	}
	for _, fallback := range p.root.find(func(c *component) bool { return c.is(kindOutput, "fallback") }) {
		tiers := fallback.childrenOf(kindOutput)
		for i, tier := range tiers {
			if i < len(tiers)-1 && tier.has(isArchive) && tier.has(groups) {
				p.refuse(tier, "rows are grouped and archived inside a fallback, which would pass on only the first row of a group that fails; move those processors to the pipeline")
			}
		}
	}
}

// refuseShiftingColumns looks for text whose columns a resumed run would take from another row. A CSV file's header holds for all its rows.
func (p *planner) refuseShiftingColumns() {
	isCSV := func(c *component) bool { return c.name == "csv" }
	if !p.root.has(func(c *component) bool { return hasCheckpoint(c) && !c.has(isCSV) }) {
		return
	}
	for _, output := range p.root.find(isOurOutput) {
		columns, _ := output.field("columns").([]any)
		if format, _ := output.field("format").(string); strings.EqualFold(format, "text") && len(columns) == 0 {
			p.refuse(output, "a resumed run would take the columns of text from another first row; set columns")
		}
	}
}
