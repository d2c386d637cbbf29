package serve

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// The page is a form without a script. Its answer, a model's view, lands in a frame.
var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string

	pageTemplate = template.Must(template.New("page").Parse(markup))
)

// viewable returns the models that can show a note, those at the end of a chain first.
func (h *handler) viewable() (names []string) {
	for _, followers := range []bool{true, false} {
		for _, m := range h.Models {
			if m.View != nil && (m.After != nil) == followers {
				names = append(names, m.Name)
			}
		}
	}
	return names
}

func (h *handler) page(w http.ResponseWriter, _ *http.Request) *refusal {
	sum := sha256.Sum256([]byte(style))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; base-uri 'none'; form-action 'self'; frame-src 'self'; frame-ancestors 'self'; "+
		"style-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'")
	_ = pageTemplate.Execute(w, object{"Models": h.viewable(), "Keyed": h.options.Key != "", "Style": template.CSS(style)}) // only the writing can fail
	return nil
}

func (h *handler) view(w http.ResponseWriter, r *http.Request) *refusal {
	// A form can send the key only in its body. It comes first there, and is checked before the request takes any room.
	if h.options.Key != "" {
		field := make([]byte, len("key=&")+3*len(h.options.Key))
		n, _ := io.ReadFull(r.Body, field)
		first, _, _ := strings.Cut(string(field[:n]), "&")
		form, _ := url.ParseQuery(first)
		if no := h.checkKey(form.Get("key")); no != nil {
			return no
		}
		r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(field[:n]), r.Body))
	}
	return h.withBody(w, r, nil, func(body []byte) *refusal {
		form, err := url.ParseQuery(string(body))
		q := h.queue(form.Get("model"))
		if err != nil || q == nil || q.model.View == nil {
			return refuse(http.StatusBadRequest, "the form names no model that can show a note")
		}
		chain := h.chain(q.model)
		if h.behind(chain) {
			return errBusy
		}
		note := strings.ReplaceAll(form.Get("text"), "\r\n", "\n") // as it was before the browser sent it
		results, no := h.run(r.Context(), chain, []Record{{marshal(object{"id": "note", "text": note}), 1}})
		if no != nil {
			return no
		}
		if results[0].JSON == nil {
			return refuse(http.StatusUnprocessableEntity, "%s", results[0].Reason)
		}
		var page bytes.Buffer
		if err := q.model.View(&page, results[0].JSON); err != nil {
			return refuse(http.StatusUnprocessableEntity, "%v", err)
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", h.ViewPolicy+"; frame-ancestors 'self'")
		_, _ = w.Write(page.Bytes()) // a client that has gone cannot be told
		return nil
	})
}
