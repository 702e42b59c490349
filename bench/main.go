// Command bench runs the binary beside the baselines, against the stand-in in
// another process, and prints the tables of docs/performance.md. Run it from the
// repository's root. Only ratios from one run can be compared.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
)

// bench is one run of the benchmark.
type bench struct {
	folder string
	seed   uint64
	turns  int
	only   *regexp.Regexp
	// inputs holds the files written so far.
	inputs map[rows]string
	// profiles is a folder, or "".
	profiles string
	// header is that of a table with no line yet.
	header []string
}

func main() {
	only := flag.String("only", "", "measure only the lines whose names match this pattern")
	seed := flag.Uint64("seed", 1, "the seed from which the rows are made")
	turns := flag.Int("turns", 3, "how often to measure each figure of CPU, of which the lowest counts")
	profiles := flag.String("profiles", "", "write a CPU profile of each feature to this folder, in place of measuring")
	flag.Parse()

	b := &bench{seed: *seed, only: must(regexp.Compile(*only)), folder: must(os.MkdirTemp("", "azqueue-bench-")), inputs: map[rows]string{}, profiles: *profiles, turns: *turns}
	defer os.RemoveAll(b.folder)
	if output, err := exec.Command("go", "build", "-o", b.folder, "./cmd/azqueue-connect", "./bench/custom", "./bench/peer", "./bench/standin").CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, output)
	}
	fmt.Printf("%s, %s/%s, %d cores, seed %d\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.seed)
	if b.profiles == "" {
		b.sendingGoals()
		b.readingGoals()
		b.memoryGoals()
	}
	b.features()
}

// check ends the run by panic, so that deferred clean-ups still happen.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// table prints its header only before a first line, since -only may leave it none.
func (b *bench) table(header ...string) { b.header = header }

func (b *bench) line(cells ...string) {
	if b.header != nil {
		fmt.Printf("\n| %s |\n%s|\n", strings.Join(b.header, " | "), strings.Repeat("|---", len(b.header)))
		b.header = nil
	}
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
}
