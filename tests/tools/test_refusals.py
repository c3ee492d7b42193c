from tools.refusals.calls import SCOPES, calls_in_text

SOURCE = """
/* fatal("in a comment"); */
static void _reads(int a,
                   int b)
{
\tif (slurm_conf.port)
\t\terror("bad; port "
\t\t      "%d", a);
}

extern int works(void)
{
\terror("no config is read here");
\tfatal("out of memory");
}
"""


def test_an_exit_always_counts_and_a_complaint_where_config_is_read():
    calls = calls_in_text("src/slurmctld/a.c", SOURCE, SCOPES["slurm"])
    assert [(call.place, call.line, call.text) for call in calls] == [
        ("slurmctld/a.c:_reads", 7, 'error("bad; port " "%d", a);'),
        ("slurmctld/a.c:works", 14, 'fatal("out of memory");'),
    ]


def test_every_complaint_of_a_parser_counts():
    assert len(list(calls_in_text("src/common/read_config.c", SOURCE, SCOPES["slurm"]))) == 3


def test_a_key_outlives_a_new_layout_but_not_a_new_message():
    def key(text):
        return next(calls_in_text("src/a.c", text, SCOPES["slurm"])).key

    assert key(SOURCE) == key("\n\n" + SOURCE.replace('"\n\t\t      "', ""))
    assert key(SOURCE) != key(SOURCE.replace("bad;", "wrong;"))
