package cli

import (
	"context"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// memoryCache stands in for a cache that lives outside the process. It starts empty, and nothing in it expires.
type memoryCache struct{ entries sync.Map }

func (c *memoryCache) Get(_ context.Context, key string) ([]byte, error) {
	value, has := c.entries.Load(key)
	if !has {
		return nil, service.ErrKeyNotFound
	}
	return value.([]byte), nil
}

func (c *memoryCache) Set(_ context.Context, key string, value []byte, _ *time.Duration) error {
	c.entries.Store(key, value)
	return nil
}

func (c *memoryCache) Add(_ context.Context, key string, value []byte, _ *time.Duration) error {
	if _, had := c.entries.LoadOrStore(key, value); had {
		return service.ErrKeyAlreadyExists
	}
	return nil
}

func (c *memoryCache) Delete(_ context.Context, key string) error {
	c.entries.Delete(key)
	return nil
}

func (*memoryCache) Close(context.Context) error { return nil }
