// Package secret encrypts what must be read again and hashes what need not be.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const keySize = 32

// Key is the installation's encryption key.
type Key struct {
	raw  []byte
	aead cipher.AEAD
}

// NewKeyText returns a random key in the form that ParseKey reads.
func NewKeyText() string {
	raw := make([]byte, keySize)
	_, _ = rand.Read(raw) // never fails
	return base64.StdEncoding.EncodeToString(raw)
}

// ParseKey reads 32 bytes in Base64.
func ParseKey(text string) (*Key, error) {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != keySize {
		return nil, errors.New("the encryption key must be 32 bytes in Base64; make one with: openssl rand -base64 32")
	}
	key := &Key{raw: raw}
	block, err := aes.NewCipher(key.Derive("encryption"))
	if err != nil {
		return nil, err
	}
	key.aead, err = cipher.NewGCMWithRandomNonce(block)
	return key, err
}

// KeyFile reads the key at path, first making one if there is none.
func KeyFile(path string) (*Key, error) {
	text, err := os.ReadFile(filepath.Clean(path))
	if errors.Is(err, fs.ErrNotExist) {
		// Of two processes that start together, the first link wins and both read it.
		if err := publish(path, writing([]byte(NewKeyText()+"\n")), os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("make the encryption key: %w", err)
		}
		text, err = os.ReadFile(filepath.Clean(path))
	}
	if err != nil {
		return nil, fmt.Errorf("read the encryption key: %w", err)
	}
	return ParseKey(string(text))
}

// Derive returns 32 bytes that are a key of their own for the named purpose.
func (k *Key) Derive(purpose string) []byte {
	derived, err := hkdf.Key(sha256.New, k.raw, nil, "busbar "+purpose, keySize)
	if err != nil {
		panic(err) // only for lengths that SHA-256 cannot give
	}
	return derived
}

// Seal encrypts plain so that it opens only for the same owner.
func (k *Key) Seal(owner string, plain []byte) []byte {
	return k.aead.Seal(nil, nil, plain, []byte(owner)) //nolint:gosec // this AEAD makes its own random nonce
}

// Open reverses Seal.
func (k *Key) Open(owner string, sealed []byte) ([]byte, error) {
	return k.aead.Open(nil, nil, sealed, []byte(owner))
}
