"""Real patch sets carried to a newer release, by `patchkit rebase` and by `git merge`."""
