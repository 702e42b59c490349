package queue

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listOf(texts ...string) string {
	list := "\uFEFF<?xml version=\"1.0\"?>\n<QueueMessagesList>"
	for i, text := range texts {
		list += fmt.Sprintf("\n <QueueMessage><MessageId>%d</MessageId><InsertionTime>Tue, 05 Jan 2027 10:00:00 GMT</InsertionTime>"+
			"<PopReceipt>a&amp;b</PopReceipt><DequeueCount>2</DequeueCount>%s</QueueMessage>", i, text)
	}
	return list + "\n</QueueMessagesList>"
}

func TestLists(t *testing.T) {
	for _, c := range []struct{ name, list, want string }{
		{"none", "<QueueMessagesList />", ""},
		{"an empty text", listOf("<MessageText/>", "<MessageText></MessageText>"), `"" ""`},
		{"references", listOf(`<MessageText xml:space="preserve">&lt;PopReceipt&gt;&#xD;&#10;&apos;&#128690;</MessageText>`), `"<PopReceipt>\r\n'🚲"`},
		{"a gateway's page", "<html>Welcome</html>", "!"},
		{"cut short", listOf("<MessageText>a</MessageText>")[:120], "!"},
		{"no text", listOf(""), "!"},
		{"an unknown reference", listOf("<MessageText>&nbsp;</MessageText>"), "!"},
		{"markup that would be misread", listOf("<MessageText><![CDATA[a]]></MessageText>"), "!"},
	} {
		messages, err := parseList([]byte(c.list))
		var texts []string
		for _, m := range messages {
			texts = append(texts, fmt.Sprintf("%q", m.Text))
			assert.Equal(t, "a&b 2 2027", fmt.Sprint(m.Receipt, " ", m.DequeueCount, " ", m.Inserted.Year()))
		}
		if err != nil {
			texts = []string{"!"}
		}
		assert.Equal(t, c.want, strings.Join(texts, " "), c.name)
	}
}

// encoding/xml is the judge of what a text says.
func FuzzList(f *testing.F) {
	f.Add("a &quot;b&#x1F6B2;&#13;")
	f.Add("&#xD800;</MessageText><MessageText>")
	f.Fuzz(func(t *testing.T, escaped string) {
		_, _ = parseList([]byte(escaped))
		list := listOf("<MessageText>"+escaped+"</MessageText>", "<MessageText>last</MessageText>")
		messages, err := parseList([]byte(list))
		var want struct {
			Texts []string `xml:"QueueMessage>MessageText"`
		}
		if xml.Unmarshal([]byte(list), &want) != nil || strings.ContainsAny(escaped, "<\r") || strings.Contains(want.Texts[0], "\uFFFD") {
			return
		}
		require.NoError(t, err)
		require.Len(t, messages, 2)
		require.Equal(t, want.Texts, []string{string(messages[0].Text), string(messages[1].Text)})
	})
}
