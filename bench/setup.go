package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// setup is a job made ready to run: its process, and the servers that it needs.
type setup struct {
	process *exec.Cmd
	// folder holds its config, its checkpoint and its dead letters.
	folder  string
	env     []string
	closers []func()
	// isConsumed is set for Kafka, which never ends by itself.
	isConsumed func() bool
}

func (s *setup) close() {
	for _, closer := range s.closers {
		closer()
	}
	check(os.RemoveAll(s.folder))
}

func (b *bench) prepare(j job, server *standIn) *setup {
	s := &setup{folder: must(os.MkdirTemp(b.folder, "job-"))}
	s.env = []string{"SSL_CERT_FILE=" + server.CertFile, "AZURE_STORAGE_CONNECTION_STRING=" + server.ConnectionString()}
	path, config := b.file(j.rows), filepath.Join(s.folder, "stream.yaml")

	input, output := s.input(j, path), s.component(j, server, "events")
	if j.reads {
		input, output = output, "{drop: {}}"
	} else if j.outputs > 1 {
		var all []string
		for i := range j.outputs {
			all = append(all, s.component(j, server, fmt.Sprint("events-", i)))
		}
		output = "{broker: {pattern: round_robin, outputs: [" + strings.Join(all, ", ") + "]}}"
	}
	text := fmt.Sprintf("http: {enabled: %t, address: %q, debug_endpoints: true}\ninput: %s\npipeline: {processors: [%s]}\noutput: %s\n",
		j.profile != "", profileAddress, input, j.processors, output)
	check(os.WriteFile(config, []byte(text), 0o600))

	name, args := "azqueue-connect", []string{"run", config}
	switch j.program {
	case binary:
	case preview:
		args[0] = "preview"
	case send:
		args = []string{"send", path, "--queue", "events"}
	case receive:
		args = []string{"receive", "--queue", "events"}
	case move:
		args = []string{"move", "--queue", "events", "--to", "others"}
	case customBuild:
		name = "custom"
	case outputOnly, stock, tuned, pooled:
		name = "peer"
	}
	rows := must(os.Open(path))
	s.closers = append(s.closers, func() { _ = rows.Close() })
	s.process = exec.Command(filepath.Join(b.folder, name), append(args, j.flags...)...)
	s.process.Dir, s.process.Env, s.process.Stdin = s.folder, s.env, rows
	return s
}

func (s *setup) input(j job, path string) string {
	name, more := "file", ""
	if j.rows.csv {
		name = "csv"
	}
	if j.checkpoints {
		more = "checkpoint: position"
	}
	file := fmt.Sprintf("{%s: {paths: [%q], %s}}", name, path, more)
	switch j.via {
	case "stdin":
		return "{stdin: {}}"
	case "batches":
		return fmt.Sprintf("{batched: {child: %s, policy: {count: %d, period: 100ms}}}", file, j.batch)
	case "kafka":
		return fmt.Sprintf("{redpanda: {seed_brokers: [%q], topics: [rows], consumer_group: bench, commit_period: 100ms}}", s.startKafka(path, j.rows.count))
	}
	return file
}

// component returns the queue's input or output, which are written alike.
func (s *setup) component(j job, server *standIn, queue string) string {
	if j.program.isBaseline() {
		return fmt.Sprintf("{baseline: {connection_string: %q, tuning: %s}}", server.ConnectionString(), j.program)
	}
	return fmt.Sprintf("{azure_queue_storage_seatunnel: {queue_name: %s, %s, %s}}", queue, s.credential(j.credential, server.Account, server.CertFile), j.fields)
}

func (s *setup) credential(kind string, account queuetest.Account, certFile string) string {
	switch kind {
	case "shared_key":
		return fmt.Sprintf("authentication_type: shared_key, endpoint: %q, account_name: %s, account_key: %q", account.Endpoint, queuetest.AccountName, queuetest.AccountKey)
	case "sas_token":
		return fmt.Sprintf("authentication_type: sas_token, endpoint: %q, sas_token: %q", account.Endpoint, queuetest.SAS("events", "apu", time.Now().Add(time.Hour)))
	case "entra_id":
		authority := queuetest.StartAuthority(must(queuetest.LoadCertificate(filepath.Dir(certFile))), time.Hour)
		s.env, s.closers = append(s.env, "AZURE_AUTHORITY_HOST="+authority.URL), append(s.closers, authority.Close)
		return fmt.Sprintf("authentication_type: entra_id, endpoint: %q, entra_id: {tenant_id: %s, client_id: %s, client_secret: %q}",
			account.Endpoint, queuetest.TenantID, queuetest.ClientID, queuetest.ClientSecret)
	}
	return fmt.Sprintf("authentication_type: connection_string, connection_string: %q", account.ConnectionString())
}

// startKafka returns a broker whose one partition holds the file's lines.
func (s *setup) startKafka(path string, count int) string {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "rows")))
	s.closers = append(s.closers, cluster.Close)
	producer := must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("rows")))
	defer producer.Close()

	var committed atomic.Int64
	s.isConsumed = func() bool { return committed.Load() == int64(count) }
	cluster.ControlKey(kmsg.OffsetCommit.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		committed.Store(request.(*kmsg.OffsetCommitRequest).Topics[0].Partitions[0].Offset)
		return nil, nil, false
	})

	file := must(os.Open(path))
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		producer.Produce(context.Background(), kgo.SliceRecord(bytes.Clone(lines.Bytes())), func(_ *kgo.Record, err error) { check(err) })
	}
	check(producer.Flush(context.Background()))
	return cluster.ListenAddrs()[0]
}
