package main

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// rows describes an input file.
type rows struct {
	count int
	// size is about the bytes in a row, which has this many columns of prose beside the typed ones.
	size, columns int
	csv           bool
	// record, if not "", names a kind of row in place of that table.
	record string
	// badEvery makes one row in so many plain text.
	badEvery int
}

var (
	small  = rows{count: 100_000, size: 100, columns: 1}
	medium = rows{count: 100_000, size: 1000, columns: 12}
	large  = rows{count: 20_000, size: 40_000, columns: 12}
	huge   = rows{count: 1000, size: 1_000_000, columns: 12}
	wide   = rows{count: 10_000, size: 16_000, columns: 1000}
	orders = rows{count: 100_000, record: "order"}
	hashes = rows{count: 100_000, record: "article"}
)

func (r rows) asCSV() rows {
	r.csv = true
	return r
}

func (r rows) times(factor float64) rows {
	r.count = int(float64(r.count) * factor)
	return r
}

const columnTypes = `column_types: {id: bigint, at: timestamp, price: "decimal(12,2)", ratio: double, paid: boolean}`

// words has a little of all that costs extra: markup, quotes, commas and other scripts.
var words = strings.Fields(strings.Repeat("order shipped north warehouse customer invoice pending refund the of and to in parcel ", 12) +
	`R&D <none> "urgent" however, Jyväskylä 杭州 🚲`)

// file writes the rows once, and returns their path.
func (b *bench) file(r rows) string {
	if path, written := b.inputs[r]; written {
		return path
	}
	path := filepath.Join(b.folder, fmt.Sprintf("rows-%d.jsonl", len(b.inputs)))
	if r.csv {
		path += ".csv"
	}
	file := must(os.Create(path))
	out := bufio.NewWriter(file)
	table := csv.NewWriter(out)

	names := []string{"id", "at", "price", "ratio", "paid"}
	for i := range r.columns {
		names = append(names, fmt.Sprintf("c%d", i))
	}
	if r.csv {
		check(table.Write(names))
	}
	random := rand.New(rand.NewPCG(b.seed, uint64(r.size)))
	for id := range r.count {
		if r.record != "" {
			fmt.Fprintln(out, records[r.record](random))
			continue
		}
		cells := makeCells(random, id, r)
		if r.badEvery > 0 && id%r.badEvery == 0 {
			fmt.Fprintln(out, cells)
			continue
		}
		if r.csv {
			check(table.Write(cells))
			continue
		}
		opening := "{"
		for i, cell := range cells {
			if i == 1 || i > 4 {
				cell = strconv.Quote(cell)
			}
			fmt.Fprintf(out, `%s"%s":%s`, opening, names[i], cell)
			opening = ","
		}
		fmt.Fprintln(out, "}")
	}
	table.Flush()
	check(out.Flush())
	check(file.Close())
	b.inputs[r] = path
	return path
}

func makeCells(random *rand.Rand, id int, r rows) []string {
	cells := []string{
		strconv.Itoa(id),
		time.Unix(1.7e9+random.Int64N(1e8), 0).UTC().Format(time.DateTime),
		fmt.Sprintf("%.2f", random.Float64()*1e4),
		fmt.Sprintf("%.4f", random.Float64()),
		strconv.FormatBool(random.IntN(2) == 0),
	}
	const typedBytes, bytesAroundCell = 82, 10
	for range r.columns {
		var prose strings.Builder
		for prose.Len() == 0 || prose.Len() < (r.size-typedBytes)/r.columns-bytesAroundCell {
			prose.WriteString(words[random.IntN(len(words))] + " ")
		}
		cells = append(cells, strings.TrimSpace(prose.String()))
	}
	return cells
}
