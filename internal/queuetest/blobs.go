package queuetest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// BlobService is the stand-in's blob service. It stores a blob from one
// request, and has no blocks. The service's lock guards blobs.
type BlobService struct {
	service
	// blobs is keyed by container and then by name. A content is replaced, and never changed.
	blobs map[string]map[string][]byte
}

// Names returns the names of a container's blobs, sorted.
func (b *BlobService) Names(container string) (names []string) {
	b.locked(func() { names = slices.Sorted(maps.Keys(b.blobs[container])) })
	return names
}

// Get returns a copy of a blob, or nil if there is none.
func (b *BlobService) Get(container, name string) (content []byte) {
	b.locked(func() { content = bytes.Clone(b.blobs[container][name]) })
	return content
}

// Put adds or replaces a blob with no request.
func (b *BlobService) Put(container, name string, content []byte) {
	b.locked(func() { b.container(container)[name] = bytes.Clone(content) })
}

// Remove deletes a blob with no request.
func (b *BlobService) Remove(container, name string) {
	b.locked(func() { delete(b.blobs[container], name) })
}

// container needs the lock.
func (b *BlobService) container(name string) map[string][]byte {
	if b.blobs[name] == nil {
		b.blobs[name] = map[string][]byte{}
	}
	return b.blobs[name]
}

// holds reports whether any container has a blob of this name.
func (b *BlobService) holds(name string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, container := range b.blobs {
		if _, found := container[name]; found {
			return true
		}
	}
	return false
}

func (b *BlobService) identify(r *request) Operation {
	switch {
	case r.query.Has("comp"), r.child == "":
	case r.Method == http.MethodPut:
		return OpPutBlob
	case r.Method == http.MethodGet:
		return OpGetBlob
	case r.Method == http.MethodHead:
		return OpBlobProperties
	}
	return ""
}

func (b *BlobService) prepare(r *request) func() response {
	return func() response {
		switch {
		case r.behaviour.NoContainer || slices.Contains(r.behaviour.Missing, r.parent):
			return refuse(http.StatusNotFound, "ContainerNotFound")
		case r.operation == OpPutBlob:
			return b.put(r)
		}
		return b.get(r)
	}
}

func (b *BlobService) put(r *request) response {
	container := b.container(r.parent)
	_, exists := container[r.child]
	switch {
	case r.Header.Get("X-Ms-Blob-Type") != "BlockBlob":
		return refuse(http.StatusBadRequest, "MissingRequiredHeader")
	case exists && r.query.Has("sig") && !strings.Contains(r.query.Get("sp"), "w"):
		// The permission "c" makes a new blob, and replaces none.
		return refuse(http.StatusForbidden, "UnauthorizedBlobOverwrite")
	case exists && r.Header.Get("If-None-Match") == "*":
		return refuse(http.StatusConflict, "BlobAlreadyExists")
	case r.behaviour.CountOnly:
		container[r.child] = nil
	default:
		container[r.child] = r.body
	}
	b.countStored(len(r.body))
	return response{Status: http.StatusCreated, kib: startedKiB(len(r.body))}
}

func (b *BlobService) get(r *request) response {
	content, exists := b.blobs[r.parent][r.child]
	if !exists {
		return refuse(http.StatusNotFound, "BlobNotFound")
	}
	answer := response{Status: http.StatusOK, header: http.Header{"Content-Type": {"application/octet-stream"}, "X-Ms-Blob-Type": {"BlockBlob"}}}
	first, last := 0, len(content)-1
	// A range with no end scans one number, and leaves last as it is.
	if scanned, _ := fmt.Sscanf(r.Header.Get("X-Ms-Range"), "bytes=%d-%d", &first, &last); scanned > 0 {
		last = min(last, len(content)-1)
		if first < 0 || first > last {
			return refuse(http.StatusRequestedRangeNotSatisfiable, "InvalidRange")
		}
		answer.Status = http.StatusPartialContent
		answer.header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", first, last, len(content)))
	}
	part := content[first : last+1]
	answer.header.Set("Content-Length", strconv.Itoa(len(part)))
	answer.body = func(w io.Writer) { _, _ = w.Write(part) }
	answer.kib = startedKiB(len(part))
	return answer
}

// pointerStart is nine bytes long, so its base64 does not depend on what follows.
const pointerStart = `{"$blob":`

var encodedPointerStart = base64.StdEncoding.EncodeToString([]byte(pointerStart))

// pointedAt returns the blob that a message names, and whether it is a pointer, in base64 or not.
func pointedAt(text string) (string, bool) {
	if strings.HasPrefix(text, encodedPointerStart) {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return "", false
		}
		text = string(decoded)
	}
	if !strings.HasPrefix(text, pointerStart) {
		return "", false
	}
	var pointer struct {
		Name string `json:"$blob"`
	}
	err := json.Unmarshal([]byte(text), &pointer)
	return pointer.Name, err == nil
}
