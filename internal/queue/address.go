package queue

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// NamePattern matches a queue's name, apart from its length of 3 to 63.
const NamePattern = `^[a-z0-9]+(-[a-z0-9]+)*$`

var queueName = regexp.MustCompile(NamePattern)

// Address is a queue of an account. It prints as the queue's URL, with no credential.
type Address struct{ storage.Resource }

// NewAddress returns the address of the account's queue of that name.
func NewAddress(account storage.Account, name string) (Address, error) {
	if err := CheckName(name); err != nil {
		return Address{}, fmt.Errorf("queue_name: %w", err)
	}
	resource, err := account.Resource(name)
	return Address{resource}, err
}

// CheckName checks a queue's name. Its error names no field, since several fields hold one.
func CheckName(name string) error {
	if len(name) < 3 || len(name) > 63 || !queueName.MatchString(name) {
		return errors.New("must be 3 to 63 lowercase letters, digits and single inner hyphens")
	}
	return nil
}
