package queue

import "github.com/azqueueconnect/azqueue-connect/internal/storage"

// Address is a queue of an account. It prints as the queue's URL, with no credential.
type Address struct{ storage.Resource }

// NewAddress returns the address of the account's queue of that name, which has passed storage.CheckName.
func NewAddress(account storage.Account, name string) (Address, error) {
	resource, err := account.Resource(name)
	return Address{resource}, err
}
