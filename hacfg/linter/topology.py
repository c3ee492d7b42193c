"""`--site`: tells each image which of the site's hosts it is."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from hacfg.model.site import Site
from hacfg.native.configuration import Folder
from hacfg.native.image import Image
from hacfg.native.readback import images_in_site


def matched_to_site(
    images: Iterable[Image], site: Site, folders: Sequence[Folder]
) -> Iterator[Image]:
    by_name = {folder.name: folder for folder in folders}
    by_host = {host: folder for folder in folders for host in folder.hosts}
    for image in images:
        hosts = [host for host in site.hosts_named([image.name]) if host in by_host]
        if hosts:
            yield from images_in_site(image, site, by_host[hosts[0]], hosts)
        elif folder_of_role := by_name.get(image.name):
            yield from images_in_site(image, site, folder_of_role, folder_of_role.hosts)
        else:
            image.caveats.skip(f"the facts of {image.name}, which is no host or role of the site")
            yield evolve(
                image,
                site=site,
                hosts=(),
                htcondor_version=site.htcondor.version if site.htcondor else None,
                slurm_version=site.slurm.version if site.slurm else None,
            )
