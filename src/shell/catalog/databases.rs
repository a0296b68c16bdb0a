//! Database clients and servers.

use super::prelude::*;

fn psql_uses_pager(call: &ProgramCall) -> bool {
    // psql uses the pager only for result rows.
    let query = call
        .arguments
        .get_flag_value("-c --command")
        .unwrap_or("select".into())
        .to_source()
        .trim_start()
        .to_ascii_lowercase();
    let returns_rows =
        ["select", "with", "table", "show", "explain", "values", "\\"].iter().any(|keyword| query.starts_with(keyword));
    returns_rows
        && call.evaluate_condition(&NoKnownFlag("-P=pager=off -P=pager=0 -P=pager --pset=pager=off -o --output"))
        && call.evaluate_condition(&BlockingPager("PSQL_PAGER PAGER"))
}

const APPEND_SQL: FixAction = Append("-e SQL");
const PASSWORD_FLAG_WITHOUT_VALUE: CatalogCase = blocks_if(
    "",
    &[HasFlag("-p --password"), NoKnownFlag("-p=* --password=*")],
    PASSWORD,
    Replace("-p --password", "--defaults-extra-file=FILE"),
);
const FORCED_PASSWORD_PROMPT: CatalogCase =
    blocks_if("", &[HasFlag("-W --password")], PASSWORD, Replace("-W --password", "--no-password"));
const MYSQL_VALUE_FLAGS: &str = "-u --user -h --host -P --port -D --database -e --execute -S --socket";

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("psql")
        .with_value_flags("-c --command -f --file -d --dbname -h --host -p --port -U --username -v --set -P --pset -o -F").with_cases(&[
        FORCED_PASSWORD_PROMPT,
        blocks_if("", &[LacksFlag("-c --command -f --file -l --list")], REPL, Append("-P pager=off -c SQL")),
        blocks_if("", &[HasFlag("-f=- --file=-")], READS_STDIN, STDIN_FROM_FILE),
        blocks_if("", &[HasFlag("-c --command -l --list"), Predicate(psql_uses_pager)], STARTS_PAGER_IF_INTERACTIVE,
            DisablePager("--pset=pager=off")),
    ]),
    define_program("pg_dump pg_dumpall pg_restore createdb pg_basebackup").with_value_flags("-d -h -p -U -f -F -t").with_cases(&[
        FORCED_PASSWORD_PROMPT,
    ]),
    define_program("createuser dropuser dropdb").with_value_flags("-h -p -U").with_cases(&[
        FORCED_PASSWORD_PROMPT, blocks_if("", &[HasFlag("-P --pwprompt")], PASSWORD, Remove("-P --pwprompt")),
        blocks_if("", &[HasFlag("-i --interactive")], CONFIRM_PROMPT, Remove("-i --interactive")),
    ]),
    define_program("mysql mariadb mycli").with_value_flags(MYSQL_VALUE_FLAGS).with_attached_flags("-p").with_cases(&[
        PASSWORD_FLAG_WITHOUT_VALUE, blocks_if("", &[LacksFlag("-e --execute")], REPL, APPEND_SQL),
    ]),
    define_program("mysqldump mysqladmin mysqlcheck mysqlimport mariadb-dump mariadb-admin").with_value_flags(MYSQL_VALUE_FLAGS)
        .with_attached_flags("-p")
        .with_cases(&[PASSWORD_FLAG_WITHOUT_VALUE]),
    define_program("sqlite3 sqlite duckdb").with_single_dash().with_value_flags("-cmd -init -separator -newline -nullvalue -c -s -f")
        .with_cases(&[
        exempt_if("", &[HasFlag("-c -s -f -cmd=.quit -cmd=.exit -A")]),
        blocks_if("", &[NO_OPERANDS], REPL, Append("DATABASE SQL")), blocks_if("", &[MaxOperands(1)], REPL, Append("SQL")),
    ]),
    define_program("pgcli litecli usql cqlsh clickhouse-client sqlcmd cypher-shell sqlplus influx trino").with_cases(&[
        blocks_if("", &[LacksFlag("-e --execute -execute -c --command -f --file -q -Q --query -i -l"),
            NoOperand("@* query write setup bucket")],
            REPL, STDIN_FROM_FILE),
    ]),
    define_program("mongo mongosh").with_value_flags("--eval -f --file --host --port -u --username -p --password").with_cases(&[
        blocks_if("", &[LacksFlag("--eval -f --file"), NoOperand("*.js")], REPL, Append("--eval CODE")),
    ]),
    define_program("redis-cli valkey-cli").with_value_flags("-h -p -a -n -u -s -r -i --user --pass --pattern").with_stop_operand(1)
        .with_cases(&[
        blocks_if("monitor|MONITOR|subscribe|SUBSCRIBE|psubscribe|PSUBSCRIBE", &[], FOLLOW_MODE, ADD_TIMEOUT),
        blocks_if("", &[HasFlag("--stat --latency")], NEVER_EXITS, ADD_TIMEOUT),
        blocks_if("", &[NO_OPERANDS, LacksFlag("--scan --bigkeys --memkeys --rdb --eval --cluster -v --stat --latency")], REPL,
            Append("COMMAND")),
    ]),
    define_program("redis-server valkey-server").with_cases(&[
        blocks_if("", &[LacksFlag("--daemonize -v"), NoOperand("*.conf")], RUNS_SERVER, Append("--daemonize yes")),
    ]),
    define_program("mongod").with_cases(&[blocks_if("", &[LacksFlag("--fork --repair --shutdown")], RUNS_SERVER, ADD_TIMEOUT)]),
    define_program("postgres mysqld mariadbd mysqld_safe memcached").with_cases(&[
        blocks_if("", &[LacksFlag("--initialize --initialize-insecure --daemonize -d -C --single")], RUNS_SERVER, ADD_TIMEOUT),
    ]),
];
