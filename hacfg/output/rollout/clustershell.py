"""A file for ClusterShell's groups.d, with one source that is named after the site."""

from hacfg.model.site import Site
from hacfg.output.rollout.dumper import as_yaml
from hacfg.output.rollout.groups import Groups
from hacfg.output.rollout.ranges import for_clustershell


def groups_file(site: Site, groups: Groups) -> str:
    members = {
        role.name: [*(folder.host_set for folder in role.folders.values()), role.idle]
        for role in groups.roles
    }
    for service, name in groups.services.items():
        members[name] = [
            f.host_set for f in groups.folders.values() if service in f.bundle.services
        ]
    node_sets = {
        name: for_clustershell(pattern for hosts in parts for pattern in hosts.patterns)
        for name, parts in members.items()
    }
    return as_yaml({site.name: {name: nodes for name, nodes in node_sets.items() if nodes}})
