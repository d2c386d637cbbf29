package serve

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

type object = map[string]any

func (h *handler) openAPI(w http.ResponseWriter, _ *http.Request) *refusal {
	get := func(id, summary, mediaType string) object {
		return object{"operationId": id, "summary": summary, "responses": object{"200": object{"description": summary, "content": object{mediaType: object{}}}}}
	}
	health := get("health", "That the server runs", "application/json")
	health["security"] = []any{}
	health["responses"].(object)["503"] = failure("A model no longer runs")
	paths := object{
		"/health":  object{"get": health},
		"/models":  object{"get": get("models", "The models' names and tasks", "application/json")},
		"/metrics": object{"get": get("metrics", "Metrics for Prometheus", "text/plain")},
	}
	if h.byDefault != nil {
		paths["/predict"] = predictPath("predict", h.byDefault)
	}
	for i, q := range h.queues {
		paths["/predict/"+url.PathEscape(q.model.Name)] = predictPath(fmt.Sprint("predict", i+1), []*queue{q})
	}
	document := object{
		"openapi": "3.1.0", "info": object{"title": "medley", "version": "1"}, "paths": paths,
		"components": object{
			"schemas":         object{"Error": object{"type": "object", "required": []string{"error"}, "properties": object{"error": object{"type": "string"}}}},
			"securitySchemes": object{"key": object{"type": "http", "scheme": "bearer"}},
		},
	}
	if h.options.Key != "" {
		document["security"] = []any{object{"key": []any{}}}
	}
	writeJSON(w, http.StatusOK, marshal(document))
	return nil
}

var errorSchema = object{"$ref": "#/components/schemas/Error"}

func failure(description string) object {
	return object{"description": description, "content": object{"application/json": object{"schema": errorSchema}}}
}

func predictPath(id string, chain []*queue) object {
	var names []string
	for _, q := range chain {
		names = append(names, fmt.Sprintf("%s (%s)", q.model.Name, q.model.Task))
	}
	first, last := chain[0].model, chain[len(chain)-1].model
	oneOrList := func(one, item any) object {
		return object{"oneOf": []any{one, object{"type": "array", "items": item, "maxItems": first.mostRecords()}}}
	}
	return object{"post": object{
		"operationId": id, "summary": "Run " + strings.Join(names, ", then "),
		"requestBody": object{"required": true, "content": object{"application/json": object{
			"schema": oneOrList(first.Input, first.Input), "example": json.RawMessage(first.Example),
		}}},
		"responses": object{
			"200": object{
				"description": "The record's result, or a list with each record's result or the reason why it was rejected",
				"content":     object{"application/json": object{"schema": oneOrList(last.Output, object{"anyOf": []any{last.Output, errorSchema}})}},
			},
			"400": failure("The request is not JSON"),
			"401": failure("The key is missing or wrong"),
			"403": failure("Host or Origin is not the server's"),
			"408": failure("The request did not arrive in time"),
			"413": failure("The request has too many bytes or records"),
			"422": failure("The one record was rejected"),
			"429": failure("The queue is full"),
			"500": failure("The model failed"),
			"504": failure("There was no result in time"),
		},
	}}
}
