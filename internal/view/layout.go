package view

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/text/width"

	"github.com/medley/medley/data/graph"
)

// A neighbourhood is drawn as a tree that grows left and right from its centre, a row for each leaf,
// so that long names neither turn nor overlap. Text is in a fixed-width font and measured in cells.
const (
	cellWidth, boxPadding = 7.3, 9
	boxHeight, rowHeight  = 22, 30
	bendRoom              = 90 // between columns, beside the room in which an edge runs level under its label
	pageMargin            = 70 // room for arcs within a column
	nameCells, typeCells  = 36, 12
	relationCells         = 18
)

type box struct {
	graph.Node
	Text, Kind  string // as they fit
	X, Y, Width int    // Y is the middle
	Column      int    // 0 for a centre, and below 0 on the left
}

// Top and TextX serve the template.
func (b box) Top() int   { return b.Y - boxHeight/2 }
func (b box) TextX() int { return b.X + boxPadding }

func cells(text string) (count int) {
	for _, r := range text {
		if count++; width.LookupRune(r).Kind() == width.EastAsianWide || width.LookupRune(r).Kind() == width.EastAsianFullwidth {
			count++
		}
	}
	return count
}

func shorten(text string, most int) string {
	if cells(text) <= most {
		return text
	}
	end := 0
	for i := range text {
		if cells(text[:i]) >= most {
			break
		}
		end = i
	}
	return text[:end] + "…"
}

func roomForLabels(g *graph.Graph, neighbours []graph.Neighbour) int {
	longest := 0
	for _, n := range neighbours {
		if n.Edge >= 0 {
			longest = max(longest, min(cells(g.Edges[n.Edge].Relation), relationCells))
		}
	}
	return int(cellWidth*float64(longest)) + boxPadding
}

// layOut returns a box for each neighbour, and the size of the drawing.
func layOut(g *graph.Graph, neighbours []graph.Neighbour, labelRoom int) (boxes []box, totalWidth, totalHeight int) {
	t := tree{boxes: make([]box, len(neighbours)), children: make([][]int, len(neighbours))}
	for i, n := range neighbours {
		node := g.Nodes[n.Node]
		b := box{Node: node, Text: shorten(node.Name, nameCells), Kind: shorten(node.Type, typeCells)}
		b.Width = int(cellWidth*float64(cells(b.Text)+cells(b.Kind)+min(len(b.Kind), 1))) + 2*boxPadding
		if t.boxes[i] = b; n.Parent >= 0 {
			t.children[n.Parent] = append(t.children[n.Parent], i)
		}
	}
	for _, children := range t.children {
		slices.SortFunc(children, func(a, b int) int {
			return cmp.Or(cmp.Compare(g.Edges[neighbours[a].Edge].Relation, g.Edges[neighbours[b].Edge].Relation), cmp.Compare(t.boxes[a].Name, t.boxes[b].Name))
		})
	}
	totalHeight = rowHeight / 2
	for i, n := range neighbours {
		if n.Parent < 0 {
			totalHeight += t.placeCentre(i, totalHeight)
		}
	}
	return t.boxes, t.placeColumns(bendRoom + labelRoom), totalHeight + rowHeight/2
}

type tree struct {
	boxes    []box
	children [][]int
}

func (t tree) rows(nodes ...int) (rows int) {
	for _, node := range nodes {
		rows += max(t.rows(t.children[node]...), 1)
	}
	return rows
}

// placeCentre gives half of the rows to each side, and returns the height that they take.
func (t tree) placeCentre(centre, top int) int {
	children, right := t.children[centre], 0
	for all, rows := t.rows(children...), 0; 2*rows < all; right++ {
		rows += t.rows(children[right])
	}
	height := rowHeight * max(t.rows(children[:right]...), t.rows(children[right:]...), 1)
	t.boxes[centre].Y = top + height/2
	t.place(children[:right], 1, t.boxes[centre].Y)
	t.place(children[right:], -1, t.boxes[centre].Y)
	return height
}

func (t tree) place(nodes []int, column, middle int) {
	top := middle - rowHeight*t.rows(nodes...)/2
	for _, node := range nodes {
		height := rowHeight * t.rows(node)
		t.boxes[node].Column, t.boxes[node].Y = column, top+height/2
		t.place(t.children[node], column+cmp.Compare(column, 0), t.boxes[node].Y)
		top += height
	}
}

// placeColumns gives the boxes of a column one width, and returns the width of all.
func (t tree) placeColumns(columnGap int) int {
	widths, first, last := map[int]int{}, 0, 0
	for _, b := range t.boxes {
		widths[b.Column], first, last = max(widths[b.Column], b.Width), min(first, b.Column), max(last, b.Column)
	}
	starts, x := map[int]int{}, pageMargin
	for column := first; column <= last; column++ {
		starts[column], x = x, x+widths[column]+columnGap
	}
	for i := range t.boxes {
		t.boxes[i].X, t.boxes[i].Width = starts[t.boxes[i].Column], widths[t.boxes[i].Column]
	}
	return x - columnGap + pageMargin
}

// side returns the x of the box's left side for a direction below 0, and else of its right side.
func (b *box) side(direction int) int {
	if direction < 0 {
		return b.X
	}
	return b.X + b.Width
}

// labelPlace is above the edge that reaches the box from the centre's side.
func (b *box) labelPlace() (x, y int, anchor string) {
	const clearOfArrow = 12
	if b.Column < 0 {
		return b.side(1) + clearOfArrow, b.Y - 4, "start"
	}
	return b.X - clearOfArrow, b.Y - 4, "end"
}

// curve returns an SVG path from head to tail. Within a column it is an arc on the outer side.
func curve(head, tail *box, labelRoom int) string {
	if head.Column == tail.Column {
		outwards := cmp.Or(cmp.Compare(head.Column, 0), 1)
		x, bulge := head.side(outwards), outwards*min(30+max(head.Y-tail.Y, tail.Y-head.Y)/8, pageMargin+15)
		return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x, head.Y-4, x+bulge, head.Y-4, x+bulge, tail.Y+4, x, tail.Y+4)
	}
	direction := cmp.Compare(tail.Column, head.Column)
	start, end := head.side(direction), tail.side(-direction)
	from, to := start, end-direction*labelRoom
	if head.Column*head.Column > tail.Column*tail.Column { // the head is the outer one
		from, to = start+direction*labelRoom, end-direction*boxPadding
	}
	return fmt.Sprintf("M%d %dH%dC%d %d %d %d %d %dH%d", start, head.Y, from, (from+to)/2, head.Y, (from+to)/2, tail.Y, to, tail.Y, end)
}
