//go:build full

package e2e

import "testing"

func TestPsqlCompletes(t *testing.T) {
	_, address := serveShop(t)
	c := psqlAt(t, address)
	c.Env = append(c.Env, "PSQL_HISTORY="+writeFile(t, "history", ""), "PSQL_PAGER=cat")
	term := inTerminal(t, c)
	term.await("shop=")
	term.press("SELECT total FROM tot\t", "totals")
	term.press("WHERE it\t", "item")
	term.press("= 'jam';\r", "4.25", "shop=")
	term.press("\\d sys.comm\t", "commits")
	term.press("\r", "committed_at", "shop=")
	term.press("\\q\r")
	term.awaitCleanExit()
}
