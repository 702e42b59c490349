package queuetest

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// InstallFromNPM returns a folder of that name in the user's cache, which holds the packages.
// It installs beside it and renames, so that tests in parallel never see half an installation.
func InstallFromNPM(progress io.Writer, name string, packages ...string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	home := filepath.Join(cache, "azqueue-connect", name)
	if _, err := os.Stat(home); err == nil {
		return home, nil
	}
	if err := os.MkdirAll(filepath.Dir(home), 0o755); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(filepath.Dir(home), "installing-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)

	fmt.Fprintf(progress, "Installing %s from npm into %s (once)\n", strings.Join(packages, " and "), home)
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	defer cancel()
	npm := exec.CommandContext(ctx, "npm", append([]string{"install", "--prefix", staging, "--no-audit", "--no-fund", "--ignore-scripts"}, packages...)...)
	if output, err := npm.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	if err := os.Rename(staging, home); err != nil {
		if _, lost := os.Stat(home); lost != nil {
			return "", err
		}
	}
	return home, nil
}
