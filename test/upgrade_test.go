package test

import (
	"testing"

	"github.com/freshetdb/freshet/internal/engine"
)

// The directory has commits both in a segment and inline, in the layout that had no author.
func TestCommitsWithoutAuthorsOpen(t *testing.T) {
	db := openAt(t, engine.Config{Dir: unzip(t, "testdata/commits-without-authors.zip")})
	defer db.close()
	ctx, release, err := db.SignIn(background, db.rows("CREATE TOKEN ann WITH (role = 'admin')")[0])
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	result, err := db.Exec(ctx, engine.Request{SQL: "REVERT COMMIT 4"})
	if err != nil {
		t.Fatal(err)
	}
	result.Close()
	for _, step := range []func(){func() {}, db.restart, func() { db.rows("COMPACT") }, db.restart} {
		step()
		db.expect("SELECT sum(n) FROM s", "7")
		db.expect("SELECT commit, kind, live, author FROM sys.commits ORDER BY 1",
			"1 | write | true | NULL", "2 | write | true | NULL", "3 | write | true | NULL", "4 | revert | false | NULL", "5 | revert | true | ann")
	}
	db.expectSound()
}
