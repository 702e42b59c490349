package tests

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// Each line of messages.jsonl has an output's fields, and what the first release stored in Azurite for rows.jsonl.
func TestTheFirstReleasesMessagesAreStillSentAndRead(t *testing.T) {
	t.Parallel()
	const folder = "testdata/released/"
	rows, cases := linesOf(t, folder+"rows.jsonl"), linesOf(t, folder+"messages.jsonl")
	require.Len(t, cases, 12)
	for _, line := range cases {
		var released struct {
			Fields   string   `json:"fields"`
			Messages []string `json:"messages"`
		}
		require.NoError(t, json.Unmarshal([]byte(line), &released))

		server := standIn(t, queuetest.Behaviour{})
		// One batch, so that the rows are packed together and in order.
		command{config: stream(inBatches(fileOf(t, rows...)), outputTo(server, released.Fields))}.run(t, 0)
		assert.ElementsMatch(t, released.Messages, server.Texts(), released.Fields)

		server = standIn(t, queuetest.Behaviour{})
		server.Put("events", released.Messages...)
		received, _ := drained(t, inputFrom(server, released.Fields, untilEmpty), 0)
		assert.ElementsMatch(t, rows, received, released.Fields)
	}
}
