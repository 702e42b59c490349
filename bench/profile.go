package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

const (
	profileAddress            = "127.0.0.1:4196"
	profileStart, profileTime = 500 * time.Millisecond, 3 * time.Second
)

// saveProfile is for a process that has just been started. It saves nothing if that ends too soon.
func saveProfile(path string) {
	time.Sleep(profileStart)
	reply, err := http.Get(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", profileAddress, profileTime.Seconds()))
	if err != nil {
		return
	}
	defer reply.Body.Close()
	check(os.WriteFile(path, must(io.ReadAll(reply.Body)), 0o600))
}
