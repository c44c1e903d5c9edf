package pgcatalog

import (
	"strings"

	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// sessionWords are the functions that are written without parentheses.
var sessionWords = map[string]string{
	"user": "$user", "current_user": "$user", "session_user": "$user", "current_role": "$user",
	"current_catalog": "$database", "current_schema": "'public'",
}

// functions holds templates by name, or by name/number of arguments; see translation.expand.
var functions = withAliases(map[string]string{
	"version/0":                           "'PostgreSQL ' || current_setting('server_version')",
	"current_user/0 session_user/0":       "$user",
	"current_database/0":                  "$database",
	"current_schema/0":                    "'public'",
	"current_schemas/1":                   "CASE WHEN $1 THEN ['pg_catalog', 'public'] ELSE ['public'] END",
	"current_setting/1 current_setting/2": lookup("settings", "lower(name)", "setting", "lower($1)"),
	// A query changes nothing, but drivers use this to make sure of a value.
	"set_config/3": `CASE WHEN lower(current_setting($1, true)) IS NOT DISTINCT FROM lower($2) THEN $2
		ELSE error('set_config cannot change a setting; use SET') END`,
	"pg_postmaster_start_time/0 pg_conf_load_time/0": "to_timestamp($started)",
	"pg_stat_get_numscans/1":                         "NULL::BIGINT",
	"pg_backend_pid/0":                               "$pid::INTEGER",
	"pg_is_in_recovery/0":                            "false",
	"pg_encoding_to_char/1":                          "CASE WHEN $1 = 6 THEN 'UTF8' ELSE '' END",
	"pg_char_to_encoding/1":                          "CASE WHEN upper($1) = 'UTF8' THEN 6 ELSE -1 END",
	"pg_client_encoding/0 getdatabaseencoding/0":     "'UTF8'",

	"quote_ident/1": `CASE WHEN regexp_full_match($1, '[a-z_][a-z0-9_]*') AND NOT contains(' ` + strings.Join(syntax.Keywords(), " ") + ` ', ' ' || $1::VARCHAR || ' ')
		THEN $1 ELSE '"' || replace($1, '"', '""') || '"' END`,
	"quote_literal/1":  `'''' || replace($1::VARCHAR, '''', '''''') || ''''`,
	"quote_nullable/1": "coalesce(quote_literal($1), 'NULL')",
	"parse_ident/1": `list_transform(regexp_extract_all($1, '"(?:[^"]|"")*"|[^."\s]+'), lambda part:
		CASE WHEN part[1] = '"' THEN replace(part[2:-2], '""', '"') ELSE lower(part) END)`,
	"_pg_expandarray/1": "unnest(list_transform($1, lambda x, n: {x: x, n: n::INTEGER}))",

	"format_type/2": `CASE WHEN $1 IN (1700, 1231) AND $2 >= 4
		THEN 'numeric(' || (($2 - 4) >> 16) || ',' || (($2 - 4) & 65535) || CASE WHEN $1 = 1700 THEN ')' ELSE ')[]' END
		WHEN $1 IS NOT NULL THEN coalesce(` + byOID("types", "title") + ", '???') END",
	"pg_typeof/1":                       typeOf(),
	"to_regclass/1":                     oidNamed("regclass"),
	"to_regtype/1":                      oidNamed("regtype"),
	"to_regnamespace/1":                 oidNamed("regnamespace"),
	"to_regrole/1":                      oidNamed("regrole"),
	"to_regproc/1":                      oidNamed("regproc"),
	"pg_get_userbyid/1":                 "CASE WHEN $1 = 10 THEN $user ELSE 'unknown (OID=' || $1 || ')' END",
	"pg_table_is_visible/1":             byOID("relations", "schema IN ('public', 'pg_catalog')"),
	"pg_get_viewdef/1 pg_get_viewdef/2": ofRelation("CASE WHEN kind IN ('v', 'm') THEN definition END"),
	"pg_get_indexdef/1":                 byOID("relations", "CASE WHEN kind = 'i' THEN definition END"),
	"pg_get_indexdef/3": "CASE WHEN $2 = 0 THEN pg_get_indexdef($1) ELSE quote_ident(" +
		lookup("columns WHERE kind = 'i'", "relation << 16 | number", "name", "$1::BIGINT << 16 | $2") + ") END",
	"pg_get_constraintdef/1 pg_get_constraintdef/2": byOID("relations", "CASE WHEN kind = 'i' THEN 'PRIMARY KEY (' || key_names || ')' END"),

	"pg_relation_size/1 pg_table_size/1 pg_total_relation_size/1": ofRelation("bytes"),
	"pg_indexes_size/1 pg_tablespace_size/1":                      "0::BIGINT",
	"pg_database_size/1":                                          "(SELECT sum(bytes)::BIGINT FROM relations)",
	"pg_stat_get_live_tuples/1":                                   byOID("relations", "greatest(live, 0)"),
	"pg_size_pretty/1": `CASE WHEN abs($1) < 10240 THEN $1 || ' bytes' WHEN abs($1) < 10485760 THEN round($1 / 1024.0)::BIGINT || ' kB'
		WHEN abs($1) < 10737418240 THEN round($1 / 1048576.0)::BIGINT || ' MB' ELSE round($1 / 1073741824.0)::BIGINT || ' GB' END`,

	// A role covers every object alike.
	privilegeTests("/2"):          "regexp_matches(upper($2), $privileges)",
	privilegeTests("/3"):          "regexp_matches(upper($3), $privileges)",
	"has_column_privilege/4":      "regexp_matches(upper($4), $privileges)",
	"pg_has_role/2 pg_has_role/3": "true",
	"pg_type_is_visible/1 pg_function_is_visible/1 pg_collation_is_visible/1 pg_statistics_obj_is_visible/1": "true",
	"pg_relation_is_publishable/1 pg_is_other_temp_schema/1 row_security_active/1":                           "false",
	"pg_my_temp_schema/0": "0::BIGINT",

	// Freshet has no comments, defaults, sequences, partitions, rules, triggers or stored functions.
	`obj_description col_description shobj_description pg_get_expr pg_get_serial_sequence pg_get_partkeydef pg_get_ruledef
		pg_get_partition_constraintdef pg_get_triggerdef pg_get_functiondef pg_get_function_result pg_get_function_arguments
		pg_get_function_identity_arguments pg_get_function_sqlbody pg_get_statisticsobjdef_columns pg_tablespace_location`: "NULL::VARCHAR",
})

// withAliases gives each of the names in a key an entry.
func withAliases(shared map[string]string) map[string]string {
	each := map[string]string{}
	for names, sql := range shared {
		for name := range strings.FieldsSeq(names) {
			each[name] = sql
		}
	}
	return each
}

func privilegeTests(arity string) (names string) {
	for object := range strings.FieldsSeq("table column any_column schema database sequence function type tablespace language") {
		names += " has_" + object + "_privilege" + arity
	}
	return names
}

// ofRelation spells a fact of the relation whose name or OID is $1.
func ofRelation(value string) string { return lookup("relations", "oid", value, "$1::regclass") }

// oidNamed does in SQL what spellingOf does.
func oidNamed(list string) string {
	return lookup(list, "spelling", "oid", `lower(replace($1::VARCHAR, '"', ''))`)
}

// typeOf does in SQL what pgtypes.Of does.
func typeOf() string {
	scalar, array := "", ""
	for _, spelling := range append(pgtypes.Spellings(), "DECIMAL(1,0)") {
		key := schema.QuoteText(strings.TrimSuffix(spelling, "(1,0)"))
		scalar += key + ": " + oidText(pgtypes.Of(spelling)) + ", "
		array += key + ": " + oidText(pgtypes.Of(spelling).ArrayOf()) + ", "
	}
	const base = `[regexp_extract(typeof($1), '^[^(\[]*')]`
	return `CASE WHEN regexp_matches(typeof($1), '^(STRUCT|MAP)\(|\]\[\d*\]$') THEN ` + oidText(pgtypes.JSON) + `
		WHEN suffix(typeof($1), ']') THEN coalesce(MAP {` + array + "}" + base + ", " + oidText(pgtypes.Text.ArrayOf()) + `)
		ELSE coalesce(MAP {` + scalar + "}" + base + ", " + oidText(pgtypes.Text) + ") END"
}
