package wordpiece

import "unicode/utf8"

// trie maps strings to their indices in a list. Its edges lie in one open-addressed hash table,
// and a node is the slot of the edge that leads to it. So a step is about one memory read however
// many children a node has, and building needs no sorting.
type trie struct{ edges []edge }

type node = int32

const root node = 1 // slot 0 is left out, so that a zero parent marks a free slot

type edge struct {
	parent node
	label  rune
	value  int32 // of the key that ends here, or absent
}

// newTrie skips empty keys. Of equal keys, the last wins.
func newTrie(keys []string) *trie {
	characters := 0
	for _, key := range keys {
		characters += utf8.RuneCountInString(key)
	}
	t := &trie{edges: make([]edge, characters+characters/4+4)}
	t.edges[0] = edge{parent: absent, value: absent}
	t.edges[root] = t.edges[0]
	for index, key := range keys {
		at := root
		for _, label := range key {
			child := t.slot(at, label)
			if t.edges[child].parent == 0 {
				t.edges[child] = edge{at, label, absent}
			}
			at = child
		}
		if at != root {
			t.edges[at].value = int32(index)
		}
	}
	return t
}

// slot returns where an edge is, or the free slot where it belongs.
func (t *trie) slot(parent node, label rune) node {
	hash := (uint64(parent)<<21 | uint64(label)) * 0x9E3779B97F4A7C15 >> 32
	for i := int(hash * uint64(len(t.edges)) >> 32); ; i++ {
		if i == len(t.edges) {
			i = 0
		}
		if e := &t.edges[i]; e.parent == parent && e.label == label || e.parent == 0 {
			return node(i)
		}
	}
}

// find returns the node that prefix leads to, or absent.
func (t *trie) find(prefix string) node {
	at := root
	for _, label := range prefix {
		if at = t.slot(at, label); t.edges[at].parent == 0 {
			return absent
		}
	}
	return at
}

func (t *trie) value(at node) int32 {
	if at == absent {
		return absent
	}
	return t.edges[at].value
}

// longest returns the longest start of text that completes a key from a node. With none, length is 0.
func (t *trie) longest(at node, text []char) (value int32, length int) {
	if at == absent {
		return absent, 0
	}
	for i, c := range text {
		at = t.slot(at, c.r)
		e := &t.edges[at]
		if e.parent == 0 {
			break
		}
		if e.value != absent {
			value, length = e.value, i+1
		}
	}
	return value, length
}
