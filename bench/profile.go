package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

const profileAddress = "127.0.0.1:4196"

// saveProfile takes two seconds of a process that has just been started.
func saveProfile(path string) {
	time.Sleep(300 * time.Millisecond)
	reply, err := http.Get("http://" + profileAddress + "/debug/pprof/profile?seconds=2")
	if err != nil {
		log.Printf("%s: the run was too short to profile", path)
		return
	}
	defer reply.Body.Close()
	check(os.WriteFile(path, must(io.ReadAll(reply.Body)), 0o600))
}
