package foobar

// Clip lets the conformance suite read raw messages.
var Clip = clip
