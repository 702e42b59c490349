package wire

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

func TestMain(m *testing.M) {
	// A seed on the command line replaces this one.
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

// admitted is a text's message, "packed", "blob", or "!" and the code that rejects it.
func admitted(config Config, text string) string {
	message, err := New(config).Admit([]byte(text))
	switch {
	case errors.Is(err, ErrNeedsBlob):
		return "blob"
	case err != nil:
		return "!" + string(fault.CodeOf(err))
	case config.Pack:
		return "packed"
	}
	return string(message)
}

// noise is a JSON string of that many bytes, which gzip shrinks by a quarter at most.
func noise(seed uint64, size int) string {
	random := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(random)
	return `"` + base64.StdEncoding.EncodeToString(random)[:size-2] + `"`
}

func TestAdmit(t *testing.T) {
	xs := func(size int) string { return strings.Repeat("x", size) }
	zipped := Config{Pack: true, Gzip: true, Base64: true}
	for _, c := range []struct {
		name       string
		config     Config
		text, want string
	}{
		{"the largest text", Config{}, xs(65536), xs(65536)},
		{"one byte more", Config{}, xs(65537), "!too_large"},
		{"the largest in base64", Config{Pack: true, Base64: true}, xs(49152), "packed"},
		{"one byte more in base64", Config{Base64: true}, xs(49153), "!too_large"},
		{"room for the brackets", Config{JSON: true, Pack: true}, xs(65534), "packed"},
		{"no room for the brackets", Config{JSON: true, Pack: true}, xs(65535), "!too_large"},
		{"a control character", Config{}, "a\x01", "!illegal_character"},
		{"U+FFFF", Config{}, "\uFFFF", "!illegal_character"},
		{"binary", Config{}, "\xff", "!invalid_utf8"},
		{"binary in base64", Config{Base64: true}, "\xff\x00", "/wA="},
		{"a line feed in a packed row", Config{Pack: true}, "a\nb", "!bad_value"},
		{"a large row that compresses", zipped, xs(MaxExpandedBytes), "packed"},
		{"past 16 MiB, however well it compresses", zipped, xs(MaxExpandedBytes + 1), "!too_large"},
		{"a large row that does not compress", zipped, noise(1, 70_000), "!too_large"},
		{"by blob", Config{LargeRows: true}, xs(65537), "blob"},
		{"too large for a blob", Config{LargeRows: true}, xs(MaxExpandedBytes + 1), "!too_large"},
		{"a row like a pointer", Config{LargeRows: true}, ` {"a":1,"$blob":"x"}`, "blob"},
		{"the same with no large_rows", Config{}, `{"$blob":"x"}`, `{"$blob":"x"}`},
	} {
		assert.True(t, c.want == admitted(c.config, c.text), c.name) //nolint:testifylint // Equal would print megabytes
	}
}

func TestAnIllegalCharacterIsFoundAtAnyOffset(t *testing.T) {
	for at := range 40 {
		for _, illegal := range []string{"\x00", "\x1f", "\uFFFE"} {
			assert.Equal(t, at, firstIllegal([]byte(strings.Repeat(" ", at)+illegal+strings.Repeat("~", 39-at))))
		}
	}
}

func open(t require.TestingT, codec *Codec, message []byte) [][]byte {
	require.LessOrEqual(t, len(message), MaxMessageBytes)
	body, _, err := codec.Decode(message)
	require.NoError(t, err)
	texts, err := codec.Unpack(body)
	require.NoError(t, err)
	return texts
}

func TestAnyAdmittedTextComesBackAndNoMessageIsOverTheLimit(t *testing.T) {
	// Sizes near a half and a third of the limit put rows right at the edge.
	sizes := rapid.OneOf(rapid.IntRange(2, 2000), rapid.IntRange(2, 140_000), rapid.IntRange(32750, 32770), rapid.IntRange(16365, 16390))
	rapid.Check(t, func(t *rapid.T) {
		config := Config{JSON: rapid.Bool().Draw(t, "json"), Pack: rapid.Bool().Draw(t, "pack"), Gzip: rapid.Bool().Draw(t, "gzip")}
		config.Base64, config.MaxRows = config.Gzip || rapid.Bool().Draw(t, "base64"), rapid.SampledFrom([]int{0, 0, 1, 3}).Draw(t, "max_rows")
		codec := New(config)

		var want, waiting, got [][]byte
		for i, size := range rapid.SliceOfN(sizes, 1, 20).Draw(t, "sizes") {
			text := []byte(`"` + strings.Repeat("x", size-2) + `"`)
			if rapid.Bool().Draw(t, "is noise") {
				text = []byte(noise(uint64(i), size))
			}
			message, err := codec.Admit(text)
			switch {
			case err != nil:
				require.Greater(t, size, 49_000)
				continue
			case config.Pack:
				waiting = append(waiting, text)
			default:
				got = append(got, open(t, codec, message)...)
			}
			want = append(want, text)
		}
		for len(waiting) > 0 {
			message, taken := codec.Fill(waiting)
			require.True(t, taken > 0 && (config.MaxRows == 0 || taken <= config.MaxRows))
			got, waiting = append(got, open(t, codec, message)...), waiting[taken:]
		}
		require.True(t, bytes.Equal(bytes.Join(want, []byte{0}), bytes.Join(got, []byte{0})))
	})
}

func TestCompressedMessagesAreFullWhateverTheRatio(t *testing.T) {
	for _, noisy := range []int{10, 60, 200, 1000} {
		codec := New(Config{JSON: true, Pack: true, Gzip: true, Base64: true})
		var waiting [][]byte
		var messages, filled, size int
		for i := 0; messages < 12; i++ {
			waiting = append(waiting, fmt.Appendf(nil, `{"id":%s,"pad":%q}`, noise(uint64(i), noisy), strings.Repeat("ab", (1000-noisy)/2)))
			size += len(waiting[len(waiting)-1])
			for len(waiting) > 0 && codec.IsEnough(len(waiting), size) {
				message, taken := codec.Fill(waiting)
				messages, filled, size, waiting = messages+1, filled+len(message), size-len(bytes.Join(waiting[:taken], nil)), waiting[taken:]
			}
		}
		assert.Greater(t, float64(filled)/float64(messages*MaxMessageBytes), 0.9, "%d bytes of noise in each row", noisy)
	}
}

func gzipped(text string) string {
	var member bytes.Buffer
	writer := gzip.NewWriter(&member)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(member.Bytes())
}

func TestBadMessagesAreNamed(t *testing.T) {
	pointer := func(name string, size int) string {
		return fmt.Sprintf(`{"$blob":%q,"bytes":%d,"sha256":%q}`, name, size, strings.Repeat("0", 64))
	}
	zipped, large := Config{Gzip: true, Base64: true}, Config{LargeRows: true}
	for _, c := range []struct {
		config        Config
		message, want string
	}{
		{Config{Base64: true}, "{}", "not base64"},
		{Config{JSON: true}, "", "not JSON"},
		{Config{JSON: true}, "{} {}", "not JSON"},
		{Config{JSON: true, Pack: true}, "[{},{}", "not JSON"},
		{Config{JSON: true, Pack: true}, pointer("a", 1), "set large_rows"},
		{zipped, "e30=", "not gzip"},
		{zipped, gzipped("some text")[:24], "cut short"},
		{zipped, gzipped(strings.Repeat("x", MaxExpandedBytes+1)), "more than 16 MiB"},
		{large, `{"$blob":1}`, "lacks a proper"},
		{large, pointer("../other/a", 1), "out of the container"},
		{large, pointer(`a\..\..\b`, 1), "out of the container"},
		{large, pointer("https://other.test/a", 1), "out of the container"},
		{large, pointer("", 1), "out of the container"},
		{large, pointer("a", MaxExpandedBytes+1), "a large row holds"},
	} {
		codec := New(c.config)
		body, _, err := codec.Decode([]byte(c.message))
		if err == nil {
			_, err = codec.Unpack(body)
		}
		require.ErrorContains(t, err, c.want)
		assert.Equal(t, fault.BadMessage, fault.CodeOf(err))
	}
}

func TestAPointerHoldsItsRowsSizeAndHash(t *testing.T) {
	const hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	codec := New(Config{LargeRows: true, Pack: true, JSON: true})
	_, message := codec.PointTo("events", []byte("abc"))
	assert.Equal(t, `{"$blob":"events/`+hash+`","bytes":3,"sha256":"`+hash+`"}`, string(message)) //nolint:testifylint // the order is part of the format
	_, pointer, err := codec.Decode(message)
	require.NoError(t, err)
	require.NoError(t, pointer.Verify([]byte("abc")))
	assert.ErrorContains(t, pointer.Verify([]byte("abd")), "altered")
}

// A message is refused as bad, or all of it is in the texts.
func FuzzOpen(f *testing.F) {
	f.Add(`[{"a":1}, 2]`, uint8(3))
	f.Add(gzipped("a\nb"), uint8(14))
	f.Add(`{"$blob":"a/b","bytes":1,"sha256":""}`, uint8(16))
	f.Fuzz(func(t *testing.T, message string, mode uint8) {
		codec := New(Config{JSON: mode&1 > 0, Pack: mode&2 > 0, Gzip: mode&12 == 12, Base64: mode&8 > 0, LargeRows: mode&16 > 0})
		body, pointer, err := codec.Decode([]byte(message))
		var texts [][]byte
		if err == nil && pointer == nil {
			texts, err = codec.Unpack(body)
		}
		if err != nil {
			require.Equal(t, fault.BadMessage, fault.CodeOf(err))
			return
		}
		unframed := strings.NewReplacer("[", "", "]", "", ",", "", " ", "", "\t", "", "\r", "", "\n", "")
		require.Equal(t, unframed.Replace(string(body)), unframed.Replace(string(bytes.Join(texts, nil))))
	})
}
