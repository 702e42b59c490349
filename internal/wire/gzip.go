package wire

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"io"
	"runtime"
	"sync"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

const (
	// gzipHeader says deflate, with no name, time or system.
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	// gzipEnding is the size of a last block's header, the checksum and the length.
	gzipEnding = 5 + 4 + 4

	// usualRatio is the first guess at how well rows compress.
	usualRatio = 5
	// aim is the share of the free room that a step is meant to take, so that it rarely overshoots.
	aim = 0.9
	// fullShare is how full a message must be for no further step to pay.
	fullShare = 0.985
)

// compressor is a deflate stream that can be cut back to any point at which it was flushed.
type compressor struct {
	deflate *flate.Writer
	out     []byte
	limit   int
}

// compressors has one for each core, since each takes about a megabyte, and a write waits for nothing but the CPU.
var compressors = sync.OnceValue(func() chan *compressor {
	all := make(chan *compressor, runtime.GOMAXPROCS(0))
	for range cap(all) {
		all <- new(compressor)
	}
	return all
})

// Write stops the work on a step as soon as it is known not to fit.
func (z *compressor) Write(p []byte) (int, error) {
	if len(z.out)+len(p) > z.limit {
		return 0, io.ErrShortWrite
	}
	z.out = append(z.out, p...)
	return len(p), nil
}

// cut goes back to a flush. The stream forgets its history, which only costs a little ratio.
func (z *compressor) cut(size int) {
	z.out = z.out[:size]
	if z.deflate == nil {
		z.deflate, _ = flate.NewWriter(z, flate.DefaultCompression) // Only a bad level fails.
	}
	z.deflate.Reset(z)
}

// step adds texts, each after its separator, and returns the checksum so far. It reports false if they do not fit.
func (z *compressor) step(first, separator []byte, texts [][]byte, sum uint32) (_ uint32, fits bool) {
	for _, text := range texts {
		for _, piece := range [][]byte{first, text} {
			if _, err := z.deflate.Write(piece); err != nil {
				return 0, false
			}
			sum = crc32.Update(sum, crc32.IEEETable, piece)
		}
		first = separator
	}
	return sum, z.deflate.Flush() == nil
}

// compress returns one gzip member of as many of the first texts as fit, or nil if none does.
//
// A compressed size is known only afterwards. So it adds texts in a few steps, each sized by the
// ratio so far, and takes back a step that overshoots. Only that step's texts are compressed twice.
func (c *Codec) compress(texts [][]byte) (member []byte, taken int) {
	z := <-compressors()
	defer func() { compressors() <- z }()
	z.out, z.limit = append(z.out[:0], gzipHeader...), c.room-gzipEnding-len(c.closing)
	z.cut(len(gzipHeader))

	var sum uint32
	size := len(c.opening) - len(c.separator)
	ratio, most := float64(c.expanded.Load())/float64(c.room), len(texts)
	for taken < len(texts) && most > 0 && float64(len(z.out)) < fullShare*float64(z.limit) {
		flushed, first, left := len(z.out), c.separator, MaxExpandedBytes-len(c.closing)-size
		if taken == 0 {
			first = c.opening
		}
		wanted := max(int(aim*ratio*float64(z.limit-flushed)), len(texts[taken])+1)
		count, added := countWithin(texts[taken:min(taken+most, len(texts))], min(wanted, left))
		if count == 0 {
			break
		}
		next, fits := z.step([]byte(first), []byte(c.separator), texts[taken:taken+count], sum)
		if !fits {
			z.cut(flushed)
			most = count / 2
			continue
		}
		sum, size, taken = next, size+added, taken+count
		ratio = float64(added) / float64(len(z.out)-flushed)
	}
	if taken == 0 {
		return nil, 0
	}
	if len(z.out) > z.limit/4 || taken < len(texts) || size >= int(c.expanded.Load()) && len(texts) > 1 {
		// A little over, so that the next message is not short of rows.
		c.expanded.Store(int64(min(1.03*float64(size)*float64(z.limit)/float64(len(z.out)), MaxExpandedBytes)))
	}

	// The last block is a stored one, since the stream may just have been cut.
	member = append(append(make([]byte, 0, len(z.out)+gzipEnding+len(c.closing)), z.out...), 1)
	member = binary.LittleEndian.AppendUint16(member, uint16(len(c.closing)))
	member = append(binary.LittleEndian.AppendUint16(member, ^uint16(len(c.closing))), c.closing...)
	member = binary.LittleEndian.AppendUint32(member, crc32.Update(sum, crc32.IEEETable, []byte(c.closing)))
	return binary.LittleEndian.AppendUint32(member, uint32(size+len(c.closing))), taken
}

var expanders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func expand(member []byte) ([]byte, error) {
	reader := expanders.Get().(*gzip.Reader)
	defer expanders.Put(reader)
	if err := reader.Reset(bytes.NewReader(member)); err != nil {
		return nil, fault.New(fault.BadMessage, "the message is not gzip; set compression as its sender does")
	}
	// The stated length only sizes the buffer, so it need not be true.
	stated := binary.LittleEndian.Uint32(member[len(member)-4:])
	body := bytes.NewBuffer(make([]byte, 0, min(stated, MaxExpandedBytes)+bytes.MinRead+1))
	if _, err := body.ReadFrom(io.LimitReader(reader, MaxExpandedBytes+1)); err != nil {
		return nil, fault.New(fault.BadMessage, "the message's gzip is damaged or cut short")
	}
	if body.Len() > MaxExpandedBytes {
		return nil, fault.New(fault.BadMessage, "the message expands to more than %d MiB, which is the limit", MaxExpandedBytes>>20)
	}
	return body.Bytes(), nil
}
