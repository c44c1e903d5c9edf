package demo

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"strings"
)

//go:embed dashboard.json
var dashboard string

// Decorate makes the shop's dashboard on the server at url. One that is there already is left as its user has changed it.
func Decorate(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url+"/v1/dashboards/Shop", strings.NewReader(dashboard))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK && response.StatusCode != http.StatusConflict {
		return fmt.Errorf("the dashboard was refused: %s", answer)
	}
	return err
}
