// Package bucket keeps files in Google Cloud Storage.
package bucket

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/gcerrors"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/option"

	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	// uploadBuffer is how much of an upload is in memory at a time.
	uploadBuffer = 8 << 20
	attempts     = 4
)

// Client reaches the buckets that one service account may use.
type Client struct{ storage *storage.Client }

// New returns a Client, and calls nobody. It uses only the service account's key in credentialsFile, or no credentials if that is empty:
// it never looks for any in the environment or at a metadata address. An endpoint stands in for Google's.
func New(ctx context.Context, credentialsFile, endpoint string) (*Client, error) {
	signed := &http.Client{}
	if credentialsFile != "" {
		key, err := os.ReadFile(credentialsFile)
		if err != nil {
			return nil, fmt.Errorf("read the bucket's credentials: %w", err)
		}
		account, err := google.JWTConfigFromJSON(key, storage.ScopeReadWrite)
		if err != nil {
			return nil, fmt.Errorf("%s is not the JSON key of a service account: %w", credentialsFile, err)
		}
		signed = account.Client(context.WithoutCancel(ctx))
	}
	// Without the first option the library would search for credentials, although the HTTP client has them.
	options := []option.ClientOption{option.WithoutAuthentication(), option.WithHTTPClient(signed), storage.WithJSONReads()}
	if endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimSuffix(endpoint, "/")+"/storage/v1/"))
	}
	client, err := storage.NewClient(ctx, options...)
	if err != nil {
		return nil, fmt.Errorf("set up the bucket's client: %w", err)
	}
	// A key is written once and never reused, so every call is safe to repeat.
	client.SetRetry(storage.WithMaxAttempts(attempts), storage.WithPolicy(storage.RetryAlways))
	return &Client{client}, nil
}

func (c *Client) in(ctx context.Context, name string, use func(*blob.Bucket) error) error {
	b, err := gcsblob.OpenBucket(ctx, nil, name, &gcsblob.Options{Client: c.storage})
	if err != nil {
		return err
	}
	defer func() { _ = b.Close() }() // it owns nothing
	return use(b)
}

// Put stores all of r, or nothing.
func (c *Client) Put(ctx context.Context, bucket, key string, r io.Reader) error {
	return c.in(ctx, bucket, func(b *blob.Bucket) error {
		source := &watched{Reader: r}
		err := b.Upload(ctx, key, source, &blob.WriterOptions{ContentType: "application/octet-stream", BufferSize: uploadBuffer})
		if source.err != nil {
			return source.err
		}
		return failure(bucket, "store", err)
	})
}

// Copy writes an object to w.
func (c *Client) Copy(ctx context.Context, w io.Writer, bucket, key string) error {
	return c.in(ctx, bucket, func(b *blob.Bucket) error {
		r, err := b.NewReader(ctx, key, nil)
		if err != nil {
			return failure(bucket, "read", err)
		}
		defer func() { _ = r.Close() }()
		source := &watched{Reader: r}
		if _, err := io.Copy(w, source); source.err == nil {
			return err
		}
		return failure(bucket, "read", source.err)
	})
}

// Delete succeeds also if there is no such object.
func (c *Client) Delete(ctx context.Context, bucket, key string) error {
	return c.in(ctx, bucket, func(b *blob.Bucket) error {
		if err := b.Delete(ctx, key); gcerrors.Code(err) != gcerrors.NotFound {
			return failure(bucket, "delete", err)
		}
		return nil
	})
}

func failure(bucket, verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", fault.New(fault.Unavailable, "could not %s the file in the bucket %s (%s)", verb, bucket, gcerrors.Code(err)), err)
}

// watched tells a reader's failure from that of the side to which it is copied.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}
